#pragma once

#include "engine/recognition/family.h"

namespace gesso::flux2 {

inline constexpr const char* familyName = "FLUX.2";
inline constexpr const char* latentFormatName = "kl-f16-packed";
inline constexpr const char* mistralSlot = "mistral3_24b";
inline constexpr const char* qwenSlot = "qwen3_4b";

Family family();

}  // namespace gesso::flux2
