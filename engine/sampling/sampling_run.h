#pragma once

#include <string>

#include "engine/sampling/diffusion_model.h"
#include "engine/sampling/samplers.h"

namespace gesso {

struct SamplingSettings {
  std::uint64_t seed = 0;
  int steps = 20;
  double guidance = 8;  // Classifier-free guidance. At 1 the negative prompt is not run.
  std::string sampler = "euler";
  std::string scheduler = "normal";
  double denoise = 1;
};

// One latent on its way from noise to a picture, a step at a time.
class SamplingRun {
 public:
  // `latent` is as a VAE gives it: [batch, channels, height, width].
  SamplingRun(RunContext& run, const DiffusionModel& model, const Conditioning& positive,
              const Conditioning& negative, const Tensor& latent, const SamplingSettings& settings);

  int stepCount() const { return sigmas_.empty() ? 0 : static_cast<int>(sigmas_.size()) - 1; }
  int stepsDone() const { return static_cast<int>(state_.step); }
  bool finished() const { return stepsDone() == stepCount(); }

  // Queues one step's work, and does not wait for the device.
  void step();

  // As it stands, on the compute device.
  const Tensor& latent() const { return state_.x; }

  // The first image as the last step saw it: [height, width, 3] at the latent's size, from 0 to 1.
  Tensor preview() const;

  // Between steps: all that a run with the same arguments, on the same kind of device, needs to go
  // on from here to the same bits.
  std::string saveState() const;
  void restoreState(std::string_view saved);

  // On the host, at the VAE's scale.
  Tensor result() const;

 private:
  Tensor guidedEstimate(const Tensor& x, std::int64_t firstPicture, float sigma);

  RunContext run_;
  const DiffusionModel& model_;
  const LatentFormat& format_;
  double guidance_;
  SamplerStep sampler_;
  std::vector<float> sigmas_;
  std::vector<Pass> passes_;  // One for both prompts, or one for each.
  SamplerState state_;
  Tensor roomForStates_;  // Never touched. Saved states are strings, and this is their budget.
};

}  // namespace gesso
