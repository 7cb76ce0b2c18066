#pragma once

#include "engine/recognition/family.h"

namespace gesso::krea2 {

inline constexpr const char* familyName = "Krea 2";
inline constexpr const char* encoderSlot = "qwen3vl_4b";

Family family();

}  // namespace gesso::krea2
