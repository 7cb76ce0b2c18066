#pragma once

#include "engine/memory/backend.h"

namespace gesso {

// More than calibrate() takes, on the device and on the host.
inline constexpr std::uint64_t calibrationBytes = 160 << 20;

// Times each kind of work at a size that is typical of diffusion.
Rates calibrate(Backend& backend);

// Until then.
Rates assumedRates(const Backend& backend);

}  // namespace gesso
