#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/models/model_files.h"

namespace gesso {

// What a model's headers tell.
struct ModelSummary {
  std::string family;        // The folder under engine/models that runs it.
  std::string architecture;  // "Stable Diffusion 1.x"
  bool hasTextEncoder = false;
  bool hasVae = false;
  std::uint64_t fileBytes = 0;
  std::uint64_t parameters = 0;
  std::string precision;  // Of most of the weights, as safetensors spells it.
};

// Each throws an Error for a file that is damaged or of no family that Gesso runs.
ModelSummary recogniseModel(const ModelFiles& files);
ModelSummary inspectModel(const Path& path);

// The message for wiring the loader output of this `type` (CLIP, VAE), if the model lacks that
// part.
std::optional<std::string> missingPart(const ModelSummary& summary, std::string_view modelName,
                                       std::string_view type);

}  // namespace gesso
