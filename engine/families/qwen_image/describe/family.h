#pragma once

#include "engine/recognition/family.h"

namespace gesso::qwen_image {

inline constexpr const char* familyName = "Qwen-Image";
inline constexpr const char* encoderSlot = "qwen25_7b";
// An empty tensor, by which ComfyUI's files say that references are read as free of noise.
inline constexpr const char* cleanReferencesMarker = "__index_timestep_zero__";
inline constexpr const char* layeredTable = "time_text_embed.addition_t_embedding.weight";

// Whether the relabelled denoiser reads its references at timestep zero, as Edit 2511 does.
bool hasCleanReferences(const TensorFileHeader& header);

Family family();

}  // namespace gesso::qwen_image
