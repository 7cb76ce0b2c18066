#include "engine/models/patches/skipped_layers.h"

#include <algorithm>

#include "engine/models/patches/reference_cache.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/reduction.h"
#include "engine/sampling/site_hooks.h"

namespace gesso {

void SkippedBlocks::attachToPass(RunContext& /*run*/, const PassSetup& setup,
                                 SiteHooks& hooks) const {
  if (setup.model.sitePatches.find<ReferenceCache>() != nullptr) {
    throw badInput(
        "FluxKVCache keeps every block's keys, so skip-layer guidance cannot leave one out. Remove "
        "or bypass one of the two nodes.");
  }
  hooks.skipsBlock = [this](const Site& site) {
    return std::ranges::find(blocks_, site.index) != blocks_.end();
  };
}

// It steers in its turn among the corrections, since the rescaling must follow at once.
void SkipLayerGuidance::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                        SamplerHooks& hooks) const {
  hooks.needsWholeBatch |= rescaling_ != 0;
  hooks.corrections.emplace_back([this, own = hooks.contrasts.size()](const GuidanceTerms& terms) {
    if (!contrast_.levels.includes(terms.sigma)) return terms.guided;
    Mix steered = terms.guided + (terms.positive - terms.contrasts[own]) * contrast_.scale;
    if (rescaling_ == 0) return steered;
    const Tensor guided = steered.value();
    const Shape all{0, 1, 2, 3};
    const Tensor ratio = ops::deviation(terms.positive.value(), all) / ops::deviation(guided, all);
    return Mix(guided * (ratio * rescaling_ + (1 - rescaling_)));
  });
  hooks.contrasts.push_back({contrast_.patch, 0, contrast_.levels});
}

void SkipLayerNegative::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                        SamplerHooks& hooks) const {
  hooks.contrasts.push_back(contrast_);
}

}  // namespace gesso
