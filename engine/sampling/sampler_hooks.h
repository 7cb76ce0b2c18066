#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "engine/formats/graph/approximations.h"
#include "engine/sampling/conditioning.h"
#include "engine/sampling/mix.h"

namespace gesso {

class SitePatch;

// Noise levels, with both ends.
struct SigmaRange {
  double highest = std::numeric_limits<double>::infinity();
  double lowest = 0;

  bool includes(float sigma) const { return sigma <= highest && sigma >= lowest; }
};

// A guided estimate of some of the batch, and what it came from.
struct GuidanceTerms {
  Tensor x;
  Mix guided;
  Mix positive;
  Mix negative;
  double scale = 1;
  float sigma = 0;
  std::int64_t firstPicture = 0;
  bool hasNegative = true;     // If that prompt was not run, its estimate is 0.
  bool hasThird = false;       // Whether the guider has one more prompt.
  std::vector<Mix> contrasts;  // The estimate for each of the hooks' contrasts.
};
// Gives the guided estimate to go on with.
using GuidanceHook = std::function<Mix(const GuidanceTerms& terms)>;

// The sites of the sampler itself, which every family has. Guidance goes through the first five in
// this order, and through each list in the order of the graph. No hook may wait for the device.
struct SamplerHooks {
  struct Scale {
    double value = 1;
    SigmaRange levels;
  };
  // One more run of the positive prompt, with one more patch, to steer away from.
  struct Contrast {
    std::shared_ptr<const SitePatch> patch;
    double scale = 0;
    SigmaRange levels;
    bool replacesNegative = false;  // It is then a run of that prompt, in place of the usual one.
  };
  // The steps whose passes are PassKind::Recalled, and what the saved picture says of that.
  struct Recall {
    std::function<bool(StepPlace step)> isAt;
    Approximation approximation;
  };

  std::vector<Scale> scales;  // In place of the guider's.
  // Each may change the positive and the negative estimate. There is no guided one yet.
  std::vector<std::function<void(GuidanceTerms& terms)>> adjustments;
  GuidanceHook rule;  // In place of classifier-free guidance.
  std::vector<Contrast> contrasts;
  std::vector<GuidanceHook> corrections;

  bool needsNegative = false;    // Even at a scale of 1.
  bool needsWholeBatch = false;  // A hook mixes its pictures, so the plan may not split it.
  // What hooks keep from step to step, each shaped as the latent. It is saved with the sampler.
  std::vector<std::shared_ptr<Tensor>> carried;
  std::optional<Recall> recall;
  // The mask for one step. `timeLeft` falls from 1 to 0 over the run's timesteps.
  std::function<Tensor(const Tensor& mask, float timeLeft)> repaintMask;
};

}  // namespace gesso
