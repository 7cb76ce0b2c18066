#pragma once

#include <memory>

#include "engine/models/recognition.h"
#include "engine/models/text_encoder.h"
#include "engine/sampling/diffusion_model.h"

namespace gesso {

class Vae;

// A loaded model is handles into mapped files: it costs next to no memory, and is on no device.
struct Model {
  std::shared_ptr<const DiffusionModel> diffusion;
  std::shared_ptr<const TextModel> text;  // Null if the file has none; so too the VAE.
  std::shared_ptr<const Vae> vae;
  WeightGroup weights;  // Of all three.
};

// `path` is a safetensors file or a diffusers folder. Checks every tensor's name and shape.
Model loadModel(const Path& path);

// From files that each hold one text encoder, in any order.
TextModel loadTextModel(const std::vector<Path>& paths);

}  // namespace gesso
