#pragma once

#include <string>

#include "engine/formats/safetensors.h"

// Where the parts lie in a single-file checkpoint.
namespace gesso::sd {

inline constexpr const char* vaePrefix = "first_stage_model.";
inline constexpr const char* clipPrefix = "cond_stage_model.transformer.";
inline constexpr const char* openClipPrefix = "cond_stage_model.model.";

// A file with only a UNet often has no prefix.
inline std::string unetPrefix(const SafetensorsHeader& header) {
  const std::string prefix = "model.diffusion_model.";
  return header.hasPrefix(prefix) ? prefix : "";
}

// Whether the file is SD 2.x rather than 1.x, which differ in their defaults.
bool isVersion2(const SafetensorsHeader& checkpoint);

}  // namespace gesso::sd
