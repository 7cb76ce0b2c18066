#include "engine/sampling/step.h"

#include <algorithm>

namespace gesso {

SolverLevels::SolverLevels(const Sampler& sampler, bool isRectified, std::vector<float> sigmas)
    : isRectified_(isRectified),
      isConverted_(isRectified && sampler.is(Sampler::Unrectifies)),
      model_(std::move(sigmas)) {
  for (const float sigma : model_) own_.push_back(static_cast<float>(fromModel(sigma)));
}

double SolverLevels::fromModel(double sigma) const {
  constexpr double leastSignal = 1e-9;
  return isConverted_ ? sigma / std::max(1 - sigma, leastSignal) : sigma;
}

float SolverLevels::toModel(double level) const {
  // Brownian noise depends on a sigma's last bit.
  const auto listed = std::ranges::find(own_, static_cast<float>(level));
  return listed != own_.end() ? model_[listed - own_.begin()]
                              : static_cast<float>(level * signalAt(level));
}

Mix Step::denoise(const Mix& noisy, double sigma) {
  const Estimate estimate =
      services_.estimate((noisy * levels.signalAt(sigma)).value(), levels.toModel(sigma));
  if (!shown_.defined()) shown_ = estimate.guided;
  anchor_ = Mix(sampler.is(Sampler::CfgPlusPlus) ? estimate.negative : estimate.guided);
  return Mix(estimate.guided);
}

Mix Step::noise(double deviation, double start, double end) const {
  if (options.eta == 0 || options.noiseScale == 0) return {};
  return Mix(services_.noise(levels.toModel(start), levels.toModel(end))) *
         (deviation * options.noiseScale);
}

void Step::remember(const Mix& value, std::size_t most) {
  history_.insert(history_.begin(), value.value());
  if (history_.size() > most) history_.resize(most);
}

Mix Step::takeNewest() {
  Mix newest = past(0);
  history_.erase(history_.begin());
  return newest;
}

}  // namespace gesso
