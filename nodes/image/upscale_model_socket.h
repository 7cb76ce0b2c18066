#pragma once

#include "engine/execution/data.h"
#include "engine/models/upscaler/upscaler.h"

namespace gesso {

template <>
inline constexpr const char* socketType<Upscaler> = "UPSCALE_MODEL";

}  // namespace gesso
