#pragma once

#include "engine/recognition/family.h"

namespace gesso::anima {

inline constexpr const char* familyName = "Anima";
inline constexpr const char* encoderSlot = "qwen3_06b";

Family family();

}  // namespace gesso::anima
