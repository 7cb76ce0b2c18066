#include "engine/sampling/schedulers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/error.h"
#include "engine/ops/tensor.h"

namespace gesso {
namespace {

// Even timesteps, both ends included.
std::vector<float> normal(const NoiseSchedule& schedule, int steps) {
  return schedule.sigmasAt(
      ops::evenSteps(static_cast<float>(schedule.sigmas().size() - 1), 0, steps));
}

// Even in σ^(1/ρ): equation 5 of Karras et al., 2022.
std::vector<float> karras(const NoiseSchedule& schedule, int steps) {
  constexpr double rho = 7;
  const double highest = std::pow(schedule.highestSigma(), 1 / rho);
  const double lowest = std::pow(schedule.lowestSigma(), 1 / rho);
  std::vector<float> sigmas = ops::evenSteps(0, 1, steps);
  for (float& sigma : sigmas) {
    const float drop = sigma * static_cast<float>(lowest - highest);
    sigma = std::pow(static_cast<float>(highest) + drop, static_cast<float>(rho));
  }
  return sigmas;
}

// Every so many entries of the model's own table, from the top.
std::vector<float> simple(const NoiseSchedule& schedule, int steps) {
  const auto table = schedule.sigmas();
  const double stride = static_cast<double>(table.size()) / steps;
  std::vector<float> sigmas(steps);
  for (int i = 0; i < steps; ++i)
    sigmas[i] = table[table.size() - 1 - static_cast<std::size_t>(i * stride)];
  return sigmas;
}

struct Scheduler {
  std::string_view name;
  std::vector<float> (*sigmas)(const NoiseSchedule&, int steps);
};

constexpr std::array<Scheduler, 3> schedulers{
    {{"normal", normal}, {"karras", karras}, {"simple", simple}}};

}  // namespace

std::vector<std::string> schedulerNames() {
  std::vector<std::string> names;
  names.reserve(schedulers.size());
  for (const Scheduler& scheduler : schedulers) names.emplace_back(scheduler.name);
  return names;
}

std::vector<float> scheduleSigmas(const NoiseSchedule& schedule, std::string_view scheduler,
                                  int steps, double denoise) {
  const auto* found = std::ranges::find(schedulers, scheduler, &Scheduler::name);
  if (found == schedulers.end()) throw badInput("There is no scheduler {}.", scheduler);
  if (denoise <= 0) return {};
  constexpr double longestSchedule = 1e7;
  const double wholeSteps = denoise > 0.9999 ? steps : steps / denoise;
  if (wholeSteps > longestSchedule) {
    throw badInput("A denoise of {} is too small for {} steps. Use 0, or at least {}.", denoise,
                   steps, steps / longestSchedule);
  }
  std::vector<float> sigmas = found->sigmas(schedule, static_cast<int>(wholeSteps));
  sigmas.erase(sigmas.begin(), sigmas.end() - steps);
  sigmas.push_back(0);
  return sigmas;
}

}  // namespace gesso
