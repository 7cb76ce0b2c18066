#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/sampling/noise_schedule.h"

// Lists of falling sigmas that end in 0. They are real numbers in a dry run too.
namespace gesso {

std::vector<std::string> schedulerNames();

// About steps + 1 sigmas, or none if `denoise` is 0. A denoise under 1 keeps the end of a longer
// schedule. Some samplers do better if one more step is planned and the last level is skipped.
std::vector<float> scheduleSigmas(const NoiseSchedule& schedule, std::string_view scheduler,
                                  int steps, double denoise, bool skipsLastLevel = false);

// Even in σ^(1/ρ): equation 5 of Karras et al., 2022.
std::vector<float> karrasSigmas(int steps, double highest, double lowest, double rho = 7);
// Even in log σ.
std::vector<float> exponentialSigmas(int steps, double highest, double lowest);
// The table's entries at even quantiles of a beta distribution, without repeats.
std::vector<float> betaSigmas(const NoiseSchedule& schedule, int steps, double alpha, double beta);

// The last steps + 1 of them, or all if there are fewer.
std::vector<float> lastSteps(std::vector<float> sigmas, std::int64_t steps);

}  // namespace gesso
