#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/formats/graph/approximations.h"
#include "engine/sampling/conditioning.h"
#include "engine/sampling/mix.h"

namespace gesso {

class SitePatch;

// A guided estimate of some of the batch, and what it came from.
struct GuidanceTerms {
  Tensor x;
  Mix guided;
  Mix positive;
  Mix negative;
  double scale = 1;
  float sigma = 0;
  std::int64_t firstPicture = 0;
};
// Gives the guided estimate to go on with.
using GuidanceHook = std::function<Mix(const GuidanceTerms& terms)>;

// The sites of the sampler itself, which every family has. Guidance goes through the first four in
// this order, and through each list in the order of the graph. No hook may wait for the device.
struct SamplerHooks {
  // One more run of the positive prompt, with one more patch, to steer away from.
  struct Contrast {
    std::shared_ptr<const SitePatch> patch;
    double scale = 0;
  };
  // The steps whose passes are PassKind::Recalled, and what the saved picture says of that.
  struct Recall {
    std::function<bool(StepPlace step)> isAt;
    Approximation approximation;
  };

  std::vector<std::function<Tensor(const Tensor& positiveLessNegative, float sigma)>> differences;
  GuidanceHook rule;  // In place of classifier-free guidance.
  std::vector<Contrast> contrasts;
  std::vector<GuidanceHook> corrections;

  bool needsNegative = false;  // Even at a scale of 1.
  std::optional<Recall> recall;
  // The mask for one step. `timeLeft` falls from 1 to 0 over the run's timesteps.
  std::function<Tensor(const Tensor& mask, float timeLeft)> repaintMask;
};

}  // namespace gesso
