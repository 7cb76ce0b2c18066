#pragma once

#include "engine/families/anima/lllite.h"
#include "engine/sampling/site_patch.h"

namespace gesso::anima {

// An LLLite, with the picture that it follows.
class LllitePatch final : public SitePatch {
 public:
  // Both are on the host. Their batches repeat to fill the latent's.
  struct Hint {
    Tensor pictures;  // [batch, height, width, 3]
    Tensor masks;     // [batch, height, width] at any size. Undefined if nothing is repainted.
  };

  LllitePatch(std::shared_ptr<const Lllite> network, Hint hint, double strength, NoiseRange range)
      : SitePatch("AnimaLLLiteApply", {{Site::Kind::LayerInput}}, range),
        network_(std::move(network)),
        hint_(std::move(hint)),
        strength_(strength) {}

  // Also refuses a network of another width, or with too few blocks.
  void requireSitesOf(const Denoiser& denoiser) const override;
  void attachToPass(RunContext& run, const PassSetup& setup, SiteHooks& hooks) const override;

 private:
  Tensor featuresFor(RunContext& run, const PassSetup& setup) const;

  std::shared_ptr<const Lllite> network_;
  Hint hint_;
  double strength_;
};

}  // namespace gesso::anima
