#pragma once

#include "engine/sampling/guider.h"
#include "engine/sampling/sampler_hooks.h"

// Patches that change what classifier-free guidance starts from: its scale, or the two estimates.
namespace gesso {

// Some guiders leave these out, as ComfyUI's do.
class GuidanceAdjustment : public SitePatch {
 public:
  explicit GuidanceAdjustment(const char* node) : SitePatch(node), node_(node) {}

  const char* node() const { return node_; }
  virtual bool isTakenBy(const Guider& guider) const { return guider.takesAdjustments(); }
  // Whether it changes nothing unless the negative prompt is run.
  virtual bool needsNegative() const { return false; }

 private:
  const char* node_;
};

// Another scale at some noise levels.
class GuidanceOverride final : public SitePatch {
 public:
  explicit GuidanceOverride(SamplerHooks::Scale scale) : SitePatch("CFGOverride"), scale_(scale) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  SamplerHooks::Scale scale_;
};

// Sadat et al., 2024: limits the guidance's length, and scales its part along the positive
// estimate.
class ProjectedGuidance final : public GuidanceAdjustment {
 public:
  struct Settings {
    double parallelGain = 1;
    double longest = 0;  // 0 for no limit.
    double momentum = 0;
  };

  explicit ProjectedGuidance(Settings settings) : GuidanceAdjustment("APG"), settings_(settings) {}
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  Settings settings_;
};

// Kwon et al., 2025: keeps only the part of the negative noise along the two noises' main
// direction.
class TangentialDamping final : public GuidanceAdjustment {
 public:
  TangentialDamping() : GuidanceAdjustment("TCFG") {}
  bool needsNegative() const override { return true; }
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;
};

// Huang et al., 2025: scales the guidance's low and high spatial frequencies apart.
class FrequencyScaling final : public GuidanceAdjustment {
 public:
  FrequencyScaling(double low, double high, std::int64_t cutoff)
      : GuidanceAdjustment("FreSca"), low_(low), high_(high), cutoff_(cutoff) {}
  bool needsNegative() const override { return true; }
  void attachToSampler(RunContext& run, const PassSetup& setup, SamplerHooks& hooks) const override;

 private:
  double low_;
  double high_;
  std::int64_t cutoff_;
};

}  // namespace gesso
