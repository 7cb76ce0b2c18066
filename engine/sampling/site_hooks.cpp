#include "engine/sampling/site_hooks.h"

#include <algorithm>

namespace gesso {

bool Sites::isPatched(Site::Kind kind) const {
  return input_ != nullptr && std::ranges::any_of(input_->patches, [&](const AttachedPatch* patch) {
           return std::ranges::count(patch->sites, kind, &SiteChoice::kind) > 0;
         });
}

std::vector<const SiteHooks*> Sites::hooksAt(const Site& site) const {
  std::vector<const SiteHooks*> hooks;
  if (input_ == nullptr) return hooks;
  for (const AttachedPatch* patch : input_->patches) {
    if (std::ranges::any_of(patch->sites,
                            [&](const SiteChoice& choice) { return choice.includes(site); }))
      hooks.push_back(&patch->hooks);
  }
  return hooks;
}

Tensor Sites::attend(const Lease& block, const AttentionCall& call) const {
  Attend attend = [](const AttentionCall& own) {
    return ops::attention(own.query, own.key, own.value, own.heads, own.mask);
  };
  for (const SiteHooks* hooks : hooksAt(call.site)) {
    attend = [this, &block, hooks, next = std::move(attend)](const AttentionCall& own) {
      return hooks->attention(block, *input_, own, next);
    };
  }
  return attend(call);
}

void Sites::joinSkip(RunContext& run, const SkipJoin& join) const {
  for (const SiteHooks* hooks : hooksAt(join.site)) hooks->skipConnection(run, *input_, join);
}

Tensor Sites::beforeLayer(const Lease& block, LayerInput layer) const {
  for (const SiteHooks* hooks : hooksAt(layer.site))
    layer.tokens = hooks->layerInput(block, *input_, layer);
  return std::move(layer.tokens);
}

bool Sites::skipsBlock(const Site& site) const {
  return std::ranges::any_of(hooksAt(site),
                             [&](const SiteHooks* hooks) { return hooks->skipsBlock(site); });
}

void Sites::afterBlock(RunContext& run, const BlockOutput& output) const {
  for (const SiteHooks* hooks : hooksAt(output.site)) hooks->blockOutput(run, *input_, output);
}

Tensor Sites::throughStack(RunContext& run, const Site& site, Tensor image,
                           RunBlocks blocks) const {
  for (const SiteHooks* hooks : hooksAt(site)) {
    blocks = [this, &run, hooks, next = std::move(blocks)](Tensor own) {
      return hooks->blockStack(run, *input_, std::move(own), next);
    };
  }
  return blocks(std::move(image));
}

}  // namespace gesso
