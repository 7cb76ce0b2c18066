#pragma once

#include "engine/sampling/site_patch.h"

namespace gesso {

// A patch that takes the place of classifier-free guidance. As in ComfyUI, a model has only one.
class GuidanceRule : public SitePatch {
 public:
  using SitePatch::SitePatch;
};

// Lin et al., 2023: brings the guided estimate back towards the positive one's contrast, by φ.
class GuidanceRescale final : public GuidanceRule {
 public:
  explicit GuidanceRescale(double amount) : GuidanceRule("RescaleCFG"), amount_(amount) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  double amount_;
};

// Gives each cell of the guided noise the length of the positive prompt's, by `amount`.
class GuidedNoiseNorm final : public GuidanceRule {
 public:
  explicit GuidedNoiseNorm(double amount) : GuidanceRule("CFGNorm"), amount_(amount) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  double amount_;
};

// Lumina 2's: no guidance from a noise level up, and a limit on the guided estimate's length as a
// multiple of the positive one's.
class GuidanceRenorm final : public GuidanceRule {
 public:
  GuidanceRenorm(double unguidedFrom, double mostGrowth)
      : GuidanceRule("RenormCFG"), unguidedFrom_(unguidedFrom), mostGrowth_(mostGrowth) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  double unguidedFrom_;
  double mostGrowth_;  // 0 for no limit.
};

// Guidance that grows over a video, from `least` to the sampler's: at its end, or in its middle.
class GuidanceRamp final : public GuidanceRule {
 public:
  GuidanceRamp(double least, bool peaksInTheMiddle)
      : GuidanceRule(peaksInTheMiddle ? "VideoTriangleCFGGuidance" : "VideoLinearCFGGuidance"),
        least_(least),
        peaksInTheMiddle_(peaksInTheMiddle) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  double least_;
  bool peaksInTheMiddle_;
};

}  // namespace gesso
