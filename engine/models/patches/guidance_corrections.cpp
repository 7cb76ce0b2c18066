#include "engine/models/patches/guidance_corrections.h"

#include <cmath>

#include "engine/ops/arithmetic.h"
#include "engine/ops/reduction.h"
#include "engine/sampling/diffusion_model.h"
#include "engine/sampling/sampler_hooks.h"

namespace gesso {

void GuidanceOperation::attachToSampler(RunContext& /*run*/, const PassSetup& setup,
                                        SamplerHooks& hooks) const {
  hooks.adjustments.emplace_back([this, &model = setup.model](GuidanceTerms& terms) {
    if (!model.schedule.isWithin(terms.sigma, when_)) return;
    // Of three estimates, ComfyUI changes the positive one itself.
    terms.positive =
        terms.hasThird ? Mix(function_(terms.positive.value()))
                       : Mix(function_((terms.positive - terms.negative).value())) + terms.negative;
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

void NoiseScaling::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                   SamplerHooks& hooks) const {
  hooks.corrections.emplace_back([this](const GuidanceTerms& terms) {
    return Mix(terms.x) - (Mix(terms.x) - terms.guided) / divisor_;
  });
}

// Equation 6 of the paper.
void ScoreRescaling::attachToSampler(RunContext& /*run*/, const PassSetup& setup,
                                     SamplerHooks& hooks) const {
  hooks.corrections.emplace_back(
      [this, isRectified = setup.model.isRectified()](const GuidanceTerms& terms) {
        const double signal = isRectified ? 1.0 - terms.sigma : 1;
        if (signal <= 0 || terms.sigma == 0) return terms.guided;
        const double clarity = std::pow(signal / terms.sigma * onset_, 2);
        const double ratio = (clarity + 1) / (clarity / last_ + 1);
        return terms.guided * ratio + Mix(terms.x) * ((1 - ratio) / signal);
      });
}

void PositiveBias::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                   SamplerHooks& hooks) const {
  hooks.needsWholeBatch = true;
  hooks.corrections.emplace_back([](const GuidanceTerms& terms) {
    const auto signedRoot = [](const Tensor& x) { return x * ops::power(x * x + 1e-30, -0.25); };
    const auto lengthOf = [](const Tensor& x) {
      return ops::power(ops::sum(x * x, {1}) + 1e-16, 0.5);
    };
    const Mix leap = terms.positive * terms.scale;
    const Tensor away = signedRoot((terms.negative * terms.scale).value());
    const Tensor between = signedRoot(((leap + terms.guided) / 2).value());
    const Tensor likeness =
        ops::mean(ops::sum(away * between, {1}) / (lengthOf(away) * lengthOf(between)), {0, 2, 3});
    return leap + Mix((terms.guided - leap).value() * ((likeness + 1.0) / 2));
  });
}

}  // namespace gesso
