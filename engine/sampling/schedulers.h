#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/sampling/noise_schedule.h"

namespace gesso {

std::vector<std::string> schedulerNames();

// steps + 1 falling sigmas that end in 0, or none if `denoise` is 0. A denoise under 1 keeps the
// end of a longer schedule.
std::vector<float> scheduleSigmas(const NoiseSchedule& schedule, std::string_view scheduler,
                                  int steps, double denoise);

}  // namespace gesso
