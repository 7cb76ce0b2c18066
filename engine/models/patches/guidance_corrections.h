#pragma once

#include "engine/models/patches/guidance_adjustments.h"

// Patches that change guidance's input or its result. A model may have any number of them.
namespace gesso {

// Its result has the shape and the device of its argument, and it does not wait for that device.
using LatentFunction = std::function<Tensor(const Tensor&)>;

// Applies a function to the positive estimate less the negative one.
class GuidanceOperation final : public GuidanceAdjustment {
 public:
  GuidanceOperation(LatentFunction function, NoiseRange when)
      : GuidanceAdjustment("LatentApplyOperationCFG"),
        function_(std::move(function)),
        when_(when) {}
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

// Ning et al., 2023: divides the guided noise by a number just over 1.
class NoiseScaling final : public SitePatch {
 public:
  explicit NoiseScaling(double divisor) : SitePatch("Epsilon Scaling"), divisor_(divisor) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  double divisor_;
};

// Xu et al., 2025: scales the guided noise by a ratio that goes from 1 to `last` as the noise
// falls.
class ScoreRescaling final : public SitePatch {
 public:
  ScoreRescaling(double last, double onset)
      : SitePatch("TemporalScoreRescaling"), last_(last), onset_(onset) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  double last_;
  double onset_;
};

// Blends the guided estimate with the positive one times the scale, the more the less the result
// resembles the negative one.
class PositiveBias final : public SitePatch {
 public:
  PositiveBias() : SitePatch("Mahiro") {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;
};

}  // namespace gesso
