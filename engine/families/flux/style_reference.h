#pragma once

#include <span>

#include "engine/models/layers/layers.h"
#include "engine/models/loading/model_patch.h"
#include "engine/sampling/site_patch.h"

// USO (Wu et al., 2025): a picture's style, as tokens before the prompt's.
namespace gesso::flux {

// Turns three of SigLIP's inner states into a few tokens each.
class StyleProjector final : public ModelPatch {
 public:
  explicit StyleProjector(const WeightSource& source);

  const WeightGroup& weights() const override { return weights_; }

  // `states` are as ClipVisionModel gives them. Result: [1, tokens, width] on the host, for one
  // picture after another. Throws an Error for another encoder's.
  Tensor tokensOf(RunContext& run, std::span<const Tensor> states) const;

 private:
  class Level {
   public:
    Level(const WeightSource& source, const std::string& name);
    bool fits(const Tensor& state) const;
    Tensor forward(RunContext& run, const Tensor& state) const;

   private:
    std::int64_t patches_;
    std::int64_t width_;
    Linear overPatches_;
    LayerNorm norm_;
    Linear projection_;
    WeightGroup weights_;
  };

  std::vector<Level> levels_;
  WeightGroup weights_;
};

// It has no hooks, since it changes how many tokens there are. FluxDenoiser looks for it.
class StyleReference final : public SitePatch {
 public:
  explicit StyleReference(Tensor tokens)
      : SitePatch("USOStyleReference"), tokens_(std::move(tokens)) {}

  // On the host: the tokens of all that a model has, the latest first. Undefined if it has none.
  static Tensor tokensIn(const SitePatches& patches);

  void requireSitesOf(const Denoiser& denoiser) const override;

 private:
  Tensor tokens_;
};

}  // namespace gesso::flux
