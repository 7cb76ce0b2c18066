#pragma once

#include <memory>
#include <string_view>

#include "engine/memory/run_context.h"
#include "engine/models/recognition.h"
#include "engine/sampling/denoiser.h"
#include "engine/text/tokenizers.h"

namespace gesso {

class Vae;

class TextEncoder {
 public:
  TextEncoder() = default;
  TextEncoder(const TextEncoder&) = delete;
  TextEncoder& operator=(const TextEncoder&) = delete;
  virtual ~TextEncoder() = default;

  virtual Conditioning encode(RunContext& run, const Tokenizers& tokenizers,
                              std::string_view prompt) const = 0;
};

// A loaded model is handles into mapped files: it costs next to no memory, and is on no device.
struct Model {
  std::shared_ptr<const Denoiser> denoiser;
  std::shared_ptr<const TextEncoder> textEncoder;  // Null if the file has none; so too the VAE.
  std::shared_ptr<const Vae> vae;
  WeightGroup weights;  // Of all three.
};

// `path` is a safetensors file or a diffusers folder. Checks every tensor's name and shape.
Model loadModel(const Path& path);

}  // namespace gesso
