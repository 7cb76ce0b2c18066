#pragma once

#include "engine/recognition/family.h"

namespace gesso::flux3 {

inline constexpr const char* familyName = "FLUX 3";
inline constexpr const char* encoderSlot = "qwen3vl_4b";

Family family();

}  // namespace gesso::flux3
