#include "engine/models/patches/guidance_rules.h"

#include <algorithm>

#include "engine/ops/arithmetic.h"
#include "engine/ops/reduction.h"
#include "engine/sampling/sampler_hooks.h"

namespace gesso {

// Equations 15 and 16 of the paper, which are about velocities.
void GuidanceRescale::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                      SamplerHooks& hooks) const {
  hooks.rule = [this](const GuidanceTerms& terms) {
    const double sigma = terms.sigma;
    const Mix skipped = Mix(terms.x) / (sigma * sigma + 1);
    const Tensor velocity = (skipped - terms.guided).value();
    const Tensor wanted = ops::deviation((skipped - terms.positive).value(), {1, 2, 3});
    const Tensor ratio = wanted / ops::deviation(velocity, {1, 2, 3});
    return skipped - Mix(velocity * (ratio * amount_ + (1 - amount_)));
  };
}

void GuidedNoiseNorm::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                      SamplerHooks& hooks) const {
  hooks.rule = [this](const GuidanceTerms& terms) {
    const auto lengthOf = [](const Tensor& cells) {
      return ops::power(ops::sum(cells * cells, {1}), 0.5);
    };
    const Mix x(terms.x);
    const Tensor noise = (x - terms.guided).value();
    const Tensor ratio = lengthOf((x - terms.positive).value()) / (lengthOf(noise) + 1e-12);
    return x - Mix(noise * (ratio * amount_ + (1 - amount_)));
  };
}

void GuidanceRenorm::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                     SamplerHooks& hooks) const {
  hooks.rule = [this](const GuidanceTerms& terms) {
    if (terms.sigma >= unguidedFrom_) return terms.positive;
    if (mostGrowth_ == 0) return terms.guided;
    const auto squaresOf = [](const Tensor& x) { return ops::sum(x * x, {1, 2, 3}); };
    const Tensor guided = terms.guided.value();
    const Tensor ratio =
        ops::power(squaresOf(terms.positive.value()) / (squaresOf(guided) + 1e-30), 0.5);
    return Mix(guided * ops::clamp(ratio * mostGrowth_, 0, 1));
  };
}

void GuidanceRamp::attachToSampler(RunContext& run, const PassSetup& setup,
                                   SamplerHooks& hooks) const {
  const std::int64_t batch = setup.start.size(0);
  std::vector<float> heights(batch);  // From 0 to 1 over each video.
  for (std::int64_t i = 0; i < batch; ++i) {
    const float along = static_cast<float>(i % setup.frames) /
                        static_cast<float>(std::max<std::int64_t>(setup.frames - 1, 1));
    heights[i] = peaksInTheMiddle_ ? 2 * std::min(along, 1 - along) : along;
  }
  hooks.needsNegative |= least_ != 1;
  hooks.rule = [this, ramp = run.place(ops::fromValues(heights, {batch, 1, 1, 1}),
                                       Precision::Full)](const GuidanceTerms& terms) {
    const Tensor scales =
        ops::slice(ramp, 0, terms.firstPicture, terms.x.size(0)) * (terms.scale - least_) + least_;
    return terms.negative + Mix((terms.positive - terms.negative).value() * scales);
  };
}

}  // namespace gesso
