#include "engine/sampling/schedulers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/error.h"
#include "engine/ops/sampler_ops.h"

// The arithmetic is fp32 wherever ComfyUI's is: Brownian noise depends on a sigma's last bit.
namespace gesso {
namespace {

using Levels = std::vector<float>;

// A table whose lowest level is under this needs no 0 after it.
constexpr float asGoodAsZero = 1e-5F;

Levels withZero(Levels sigmas) {
  sigmas.push_back(0);
  return sigmas;
}

Levels atEvenTimesteps(const NoiseSchedule& schedule, int count) {
  return schedule.sigmasAt(ops::evenSteps(schedule.timestepAt(schedule.highestSigma()),
                                          schedule.timestepAt(schedule.lowestSigma()), count));
}

Levels normal(const NoiseSchedule& schedule, int steps) {
  if (schedule.lowestSigma() <= asGoodAsZero) return atEvenTimesteps(schedule, steps + 1);
  return withZero(atEvenTimesteps(schedule, steps));
}

Levels sgmUniform(const NoiseSchedule& schedule, int steps) {
  Levels sigmas = atEvenTimesteps(schedule, steps + 1);
  sigmas.back() = 0;
  return sigmas;
}

// Every so many entries of the model's own table, from the top.
Levels simple(const NoiseSchedule& schedule, int steps) {
  const auto table = schedule.sigmas();
  const double stride = static_cast<double>(table.size()) / steps;
  Levels sigmas(steps + 1);
  for (int i = 0; i < steps; ++i)
    sigmas[i] = table[table.size() - 1 - static_cast<std::size_t>(i * stride)];
  return sigmas;
}

// The same from the bottom, by a whole stride, so it may give more steps than were asked for.
Levels ddimUniform(const NoiseSchedule& schedule, int steps) {
  const auto table = schedule.sigmas();
  const bool needsZero = table[1] > asGoodAsZero;
  const std::size_t stride = std::max<std::size_t>(table.size() / (steps + (needsZero ? 0 : 1)), 1);
  Levels sigmas(needsZero ? 1 : 0);
  for (std::size_t i = 1; i < table.size(); i += stride) sigmas.push_back(table[i]);
  std::ranges::reverse(sigmas);
  return sigmas;
}

// A slow straight fall for half of the steps, and then a parabola.
Levels linearQuadratic(const NoiseSchedule& schedule, int steps) {
  constexpr double straightFall = 0.025;
  const int knee = steps / 2;
  const double slope = straightFall / std::max(knee, 1);
  const double bend = (1 - slope * steps) / std::pow(steps - knee, 2);
  Levels sigmas(steps + 1);
  for (int i = 0; i < steps; ++i) {
    const double fallen = slope * i + bend * std::pow(std::max(i - knee, 0), 2);
    sigmas[i] = static_cast<float>(1 - fallen) * schedule.highestSigma();
  }
  return sigmas;
}

// Even in atan σ: Sabour et al., 2024.
Levels klOptimal(const NoiseSchedule& schedule, int steps) {
  const auto lowest = static_cast<float>(std::atan(static_cast<double>(schedule.lowestSigma())));
  const auto highest = static_cast<float>(std::atan(static_cast<double>(schedule.highestSigma())));
  Levels sigmas(steps + 1);
  for (int i = 0; i < steps; ++i) {
    const float along = static_cast<float>(i) / static_cast<float>(std::max(steps - 1, 1));
    const float below = along * lowest;
    const float above = (1 - along) * highest;
    sigmas[i] = static_cast<float>(std::tan(static_cast<double>(below + above)));
  }
  return sigmas;
}

// The beta distribution's I_x(a, b), by its continued fraction.
double betaProbability(double x, double a, double b) {
  const bool isMirrored = x > (a + 1) / (a + b + 2);
  if (isMirrored) {
    x = 1 - x;
    std::swap(a, b);
  }
  constexpr int depth = 60;
  double fraction = 1;
  for (int m = depth; m >= 0; --m) {
    const double even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2));
    const double odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
    fraction = 1 + odd / (1 + even / fraction);
  }
  const double tail = std::pow(x, a) * std::pow(1 - x, b) / (a * std::beta(a, b) * fraction);
  return isMirrored ? 1 - tail : tail;
}

struct Scheduler {
  std::string_view name;
  Levels (*sigmas)(const NoiseSchedule&, int steps);
};

constexpr auto schedulers = std::to_array<Scheduler>(
    {{"simple", simple},
     {"sgm_uniform", sgmUniform},
     {"karras",
      [](const NoiseSchedule& schedule, int steps) {
        return karrasSigmas(steps, schedule.highestSigma(), schedule.lowestSigma());
      }},
     {"exponential",
      [](const NoiseSchedule& schedule, int steps) {
        return exponentialSigmas(steps, schedule.highestSigma(), schedule.lowestSigma());
      }},
     {"ddim_uniform", ddimUniform},
     {"beta", [](const NoiseSchedule& schedule,
                 int steps) { return betaSigmas(schedule, steps, 0.6, 0.6); }},
     {"normal", normal},
     {"linear_quadratic", linearQuadratic},
     {"kl_optimal", klOptimal}});

}  // namespace

Levels karrasSigmas(int steps, double highest, double lowest, double rho) {
  const double top = std::pow(highest, 1 / rho);
  const double bottom = std::pow(lowest, 1 / rho);
  Levels roots = ops::evenSteps(0, 1, steps);
  for (float& root : roots) {
    const float drop = root * static_cast<float>(bottom - top);
    root = static_cast<float>(top) + drop;
  }
  return withZero(ops::powers(roots, rho));
}

Levels exponentialSigmas(int steps, double highest, double lowest) {
  return withZero(ops::exponentials(ops::evenSteps(static_cast<float>(std::log(highest)),
                                                   static_cast<float>(std::log(lowest)), steps)));
}

Levels betaSigmas(const NoiseSchedule& schedule, int steps, double alpha, double beta) {
  const auto table = schedule.sigmas();
  const int top = static_cast<int>(table.size()) - 1;
  // Quantiles under this round to a lower entry. A median exactly between two goes up.
  const auto floorOf = [&](int entry) {
    if (alpha == beta && 2 * entry - 1 == top) return 0.5;
    return entry == 0 ? 0 : betaProbability((entry - 0.5) / top, alpha, beta);
  };
  Levels sigmas{table.back()};
  int entry = top;
  double floor = floorOf(entry);
  for (int i = 1; i < steps; ++i) {
    const double quantile = 1 - static_cast<double>(i) / steps;
    if (quantile >= floor) continue;
    while (quantile < floor) floor = floorOf(--entry);
    sigmas.push_back(table[entry]);
  }
  return withZero(std::move(sigmas));
}

Levels lastSteps(Levels sigmas, std::int64_t steps) {
  if (std::ssize(sigmas) <= steps + 1) return sigmas;
  return {sigmas.end() - steps - 1, sigmas.end()};
}

std::vector<std::string> schedulerNames() {
  std::vector<std::string> names;
  names.reserve(schedulers.size());
  for (const Scheduler& scheduler : schedulers) names.emplace_back(scheduler.name);
  return names;
}

Levels scheduleSigmas(const NoiseSchedule& schedule, std::string_view scheduler, int steps,
                      double denoise, bool skipsLastLevel) {
  const auto* found = std::ranges::find(schedulers, scheduler, &Scheduler::name);
  if (found == schedulers.end()) throw badInput("There is no scheduler {}.", scheduler);
  if (denoise <= 0) return {};
  constexpr double longestSchedule = 1e7;
  const bool isWhole = denoise > 0.9999;
  const double wholeSteps = isWhole ? steps : steps / denoise;
  if (wholeSteps > longestSchedule) {
    throw badInput("A denoise of {} is too small for {} steps. Use 0, or at least {}.", denoise,
                   steps, steps / longestSchedule);
  }
  Levels sigmas = found->sigmas(schedule, static_cast<int>(wholeSteps) + (skipsLastLevel ? 1 : 0));
  if (skipsLastLevel) sigmas.erase(sigmas.end() - 2);
  return isWhole ? sigmas : lastSteps(std::move(sigmas), steps);
}

}  // namespace gesso
