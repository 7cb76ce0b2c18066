#include "engine/families/flux/style_reference.h"

#include "engine/families/flux/flux_denoiser.h"
#include "engine/ops/arithmetic.h"

namespace gesso::flux {

StyleProjector::Level::Level(const WeightSource& source, const std::string& name)
    : patches_(source.size(name + "_embedding_linear.0.weight", 1)),
      width_(source.size(name + "_projection.weight", 1)),
      overPatches_(Linear::sized(source / (name + "_embedding_linear.0"), patches_)),
      norm_(source / (name + "_layer_norm"), width_),
      projection_(source / (name + "_projection"), width_,
                  source.size("high_projection.weight", 0)),
      weights_(source.group()) {}

bool StyleProjector::Level::fits(const Tensor& state) const {
  return state.size(1) == patches_ && state.size(2) == width_;
}

Tensor StyleProjector::Level::forward(RunContext& run, const Tensor& state) const {
  const Lease lease = run.lease(weights_);
  Tensor x = ops::copy(ops::permute(run.place(state, Precision::Full), {0, 2, 1}));
  x = ops::activate(overPatches_.forward(lease, x), Activation::Silu);
  x = norm_.forward(lease, ops::copy(ops::permute(x, {0, 2, 1})));
  return ops::toHost(projection_.forward(lease, x));
}

StyleProjector::StyleProjector(const WeightSource& source) {
  for (const char* name : {"high", "mid", "low"}) levels_.emplace_back(source.scope(), name);
  weights_ = source.group();
}

Tensor StyleProjector::tokensOf(RunContext& run, std::span<const Tensor> states) const {
  std::vector<Tensor> parts;
  parts.reserve(levels_.size());
  for (std::size_t i = 0; i < levels_.size(); ++i) {
    if (i >= states.size() || !levels_[i].fits(states[i])) {
      throw badInput(
          "USO's projector was not made for this encoder of pictures. Encode them with "
          "sigclip_vision_patch14_384.");
    }
    parts.push_back(levels_[i].forward(run, states[i]));
  }
  return ops::reshape(ops::concat(parts, 1), {1, -1, parts.front().size(2)});
}

Tensor StyleReference::tokensIn(const SitePatches& patches) {
  Tensor all;
  for (const auto& patch : patches.all()) {
    if (const auto* style = dynamic_cast<const StyleReference*>(patch.get()))
      all = all.defined() ? ops::concat(style->tokens_, all, 1) : style->tokens_;
  }
  return all;
}

void StyleReference::requireSitesOf(const Denoiser& denoiser) const {
  const auto* own = dynamic_cast<const FluxDenoiser*>(&denoiser);
  if (own != nullptr && own->width() == tokens_.size(2)) return;
  throw badInput(
      "USOStyleReference's projector was made for FLUX.1 dev, and not for this model. Use that, or "
      "bypass the node.");
}

}  // namespace gesso::flux
