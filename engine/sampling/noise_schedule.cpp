#include "engine/sampling/noise_schedule.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/tensor.h"

namespace gesso {

NoiseSchedule NoiseSchedule::scaledLinear(double firstBeta, double lastBeta, int timesteps) {
  NoiseSchedule schedule;
  double signal = 1;  // ᾱ
  for (int t = 0; t < timesteps; ++t) {
    const double root = std::lerp(std::sqrt(firstBeta), std::sqrt(lastBeta), t / (timesteps - 1.0));
    signal *= 1 - root * root;
    const double sigma = std::sqrt((1 - signal) / signal);
    schedule.sigmas_.push_back(static_cast<float>(sigma));
    schedule.logSigmas_.push_back(static_cast<float>(std::log(sigma)));
  }
  return schedule;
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

int NoiseSchedule::nearestTimestep(float sigma) const {
  const float logSigma = ops::logarithm(sigma);
  const auto nearest = std::ranges::min_element(
      logSigmas_, {}, [&](float level) { return std::abs(logSigma - level); });
  return static_cast<int>(nearest - logSigmas_.begin());
}

}  // namespace gesso
