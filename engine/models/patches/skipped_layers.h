#pragma once

#include "engine/models/patches/guidance_adjustments.h"

// Skip-layer guidance: steering away from an estimate that leaves some of a transformer's blocks
// out.
namespace gesso {

class SkippedBlocks final : public SitePatch {
 public:
  // `blocks` are among all of the network's, in the order that they run.
  SkippedBlocks(const char* node, std::vector<std::size_t> blocks)
      : SitePatch(node, {{Site::Kind::Block}}), blocks_(std::move(blocks)) {}

  void attachToPass(RunContext& run, const PassSetup& setup, SiteHooks& hooks) const override;
  bool canBeReplayed() const override { return true; }

 private:
  std::vector<std::size_t> blocks_;
};

// With one more run of the positive prompt. `rescaling` then brings the result's deviation back
// towards the positive estimate's.
class SkipLayerGuidance final : public SitePatch {
 public:
  SkipLayerGuidance(const char* node, SamplerHooks::Contrast contrast, double rescaling)
      : SitePatch(node), contrast_(std::move(contrast)), rescaling_(rescaling) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  SamplerHooks::Contrast contrast_;
  double rescaling_;
};

// By leaving them out of the negative prompt's run.
class SkipLayerNegative final : public GuidanceAdjustment {
 public:
  SkipLayerNegative(const char* node, std::shared_ptr<const SitePatch> skipped, SigmaRange levels)
      : GuidanceAdjustment(node), contrast_{std::move(skipped), 0, levels, true} {}

  bool isTakenBy(const Guider& guider) const override { return guider.takesAnotherNegative(); }
  bool needsNegative() const override { return true; }
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  SamplerHooks::Contrast contrast_;
};

}  // namespace gesso
