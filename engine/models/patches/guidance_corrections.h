#pragma once

#include "engine/sampling/site_patch.h"

// Patches that change guidance's input or its result. A model may have any number of them.
namespace gesso {

// Its result has the shape and the device of its argument, and it does not wait for that device.
using LatentFunction = std::function<Tensor(const Tensor&)>;

// Applies a function to the positive estimate less the negative one.
class GuidanceOperation final : public SitePatch {
 public:
  GuidanceOperation(LatentFunction function, NoiseRange when)
      : SitePatch("LatentApplyOperationCFG"), function_(std::move(function)), when_(when) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  LatentFunction function_;
  NoiseRange when_;
};

// Keeps each cell of the guided estimate no longer than the positive one's, and then scales it.
class GuidedLengthLimit final : public SitePatch {
 public:
  explicit GuidedLengthLimit(double gain) : SitePatch("CFGNorm"), gain_(gain) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  double gain_;
};

// Fan et al., 2025: scales the negative estimate to fit the positive one.
class NegativeProjection final : public SitePatch {
 public:
  NegativeProjection() : SitePatch("CFGZeroStar") {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;
};

}  // namespace gesso
