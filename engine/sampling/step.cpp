#include "engine/sampling/step.h"

namespace gesso {

Mix Step::denoise(const Mix& noisy, double sigma) {
  const Estimate estimate = services_.estimate(noisy.value(), static_cast<float>(sigma));
  if (!shown_.defined()) shown_ = estimate.guided;
  anchor_ = Mix(sampler.is(Sampler::CfgPlusPlus) ? estimate.negative : estimate.guided);
  return Mix(estimate.guided);
}

Mix Step::noise(double deviation, double start, double end) const {
  if (options.eta == 0 || options.noiseScale == 0) return {};
  return Mix(services_.noise(static_cast<float>(start), static_cast<float>(end))) *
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
