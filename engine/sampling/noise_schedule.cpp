#include "engine/sampling/noise_schedule.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "engine/ops/tensor.h"

namespace gesso {

NoiseSchedule::NoiseSchedule(const Betas& betas) {
  constexpr int timesteps = 1000;
  const double power = betas.linearInRoot ? 2 : 1;
  double signal = 1;  // ᾱ
  for (int t = 0; t < timesteps; ++t) {
    signal *= 1 - std::pow(std::lerp(std::pow(betas.first, 1 / power),
                                     std::pow(betas.last, 1 / power), t / (timesteps - 1.0)),
                           power);
    const double sigma = std::sqrt((1 - signal) / signal);
    sigmas_.push_back(static_cast<float>(sigma));
    logSigmas_.push_back(static_cast<float>(std::log(sigma)));
  }
}

std::vector<float> NoiseSchedule::sigmasAt(std::span<const float> timesteps) const {
  std::vector<float> logs;
  for (const float timestep : timesteps) {
    const float t = std::clamp(timestep, 0.0F, static_cast<float>(sigmas_.size() - 1));
    const float fraction = t - std::floor(t);
    const float below = (1 - fraction) * logSigmas_[static_cast<std::size_t>(std::floor(t))];
    const float above = fraction * logSigmas_[static_cast<std::size_t>(std::ceil(t))];
    logs.push_back(below + above);
  }
  return ops::exponentials(logs);
}

double NoiseSchedule::sigmaAtFraction(double fraction) const {
  if (fraction <= 0) return std::numeric_limits<double>::infinity();
  if (fraction >= 1) return 0;
  const auto last = static_cast<double>(sigmas_.size() - 1);
  return sigmasAt(std::array{static_cast<float>((1 - fraction) * last)}).front();
}

int NoiseSchedule::nearestTimestep(float sigma) const {
  const float logSigma = ops::logarithm(sigma);
  const auto nearest = std::ranges::min_element(
      logSigmas_, {}, [&](float level) { return std::abs(logSigma - level); });
  return static_cast<int>(nearest - logSigmas_.begin());
}

}  // namespace gesso
