#pragma once

#include "engine/recognition/family.h"

namespace gesso::qwen_image_21 {

inline constexpr const char* familyName = "Qwen-Image 2.1";
inline constexpr const char* encoderSlot = "qwen3vl_8b";

Family family();

}  // namespace gesso::qwen_image_21
