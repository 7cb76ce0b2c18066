#include "engine/models/patches/guidance_corrections.h"

#include "engine/ops/arithmetic.h"
#include "engine/ops/reduction.h"
#include "engine/sampling/diffusion_model.h"
#include "engine/sampling/sampler_hooks.h"

namespace gesso {

void GuidanceOperation::attachToSampler(RunContext& /*run*/, const PassSetup& setup,
                                        SamplerHooks& hooks) const {
  hooks.differences.emplace_back([this, &model = setup.model](const Tensor& x, float sigma) {
    return model.schedule.isWithin(sigma, when_) ? function_(x) : x;
  });
}

void GuidedLengthLimit::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                        SamplerHooks& hooks) const {
  hooks.corrections.emplace_back([this](const GuidanceTerms& terms) {
    const auto lengthOf = [](const Tensor& x) { return ops::power(ops::sum(x * x, {1}), 0.5); };
    const Tensor guided = terms.guided.value();
    const Tensor wanted = lengthOf(terms.positive.value());
    return Mix(guided * (ops::clamp(wanted / (lengthOf(guided) + 1e-8), 0, 1) * gain_));
  });
}

void NegativeProjection::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                         SamplerHooks& hooks) const {
  hooks.corrections.emplace_back([](const GuidanceTerms& terms) {
    const Tensor negative = terms.negative.value();
    const Tensor away = terms.x - negative;
    const Tensor along = ops::sum((terms.x - terms.positive.value()) * away, {1, 2, 3});
    const Tensor share = along / (ops::sum(away * away, {1, 2, 3}) + 1e-8);
    return Mix(ops::addProduct(terms.guided.value(), negative, (share + -1.0) * (1 - terms.scale)));
  });
}

}  // namespace gesso
