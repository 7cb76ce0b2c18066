#pragma once

#include <optional>
#include <string>

#include "engine/formats/safetensors.h"

// Where the parts lie in a single-file checkpoint.
namespace gesso::sd {

inline constexpr const char* vaePrefix = "first_stage_model.";

inline bool hasVae(const SafetensorsHeader& header) {
  return header.hasPrefix(std::string(vaePrefix) + "decoder.");
}

// Found by its table of tokens, since merging tools leave stray tensors under the other prefixes.
inline std::optional<std::string> textEncoderPrefix(const SafetensorsHeader& header) {
  for (std::string prefix :
       {"cond_stage_model.transformer.text_model.", "cond_stage_model.transformer.",
        "cond_stage_model.model.", "conditioner.embedders.0.model."}) {
    for (const char* table : {"embeddings.token_embedding.weight", "token_embedding.weight"}) {
      if (header.find(prefix + table) != nullptr) return prefix;
    }
  }
  return std::nullopt;
}

// A file with only a UNet often has no prefix.
inline std::string unetPrefix(const SafetensorsHeader& header) {
  const std::string prefix = "model.diffusion_model.";
  return header.hasPrefix(prefix) ? prefix : "";
}

// Whether the file is SD 2.x rather than 1.x, which differ in their defaults.
bool isVersion2(const SafetensorsHeader& checkpoint);

}  // namespace gesso::sd
