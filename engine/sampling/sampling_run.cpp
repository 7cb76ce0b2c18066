#include "engine/sampling/sampling_run.h"

#include <cmath>

#include "engine/ops/arithmetic.h"
#include "engine/sampling/schedulers.h"

namespace gesso {
namespace {

// From the top of the schedule, the noise also stands in for the missing picture's unit variance.
double startingNoise(const NoiseSchedule& schedule, double sigma) {
  const bool fromTheTop = sigma >= schedule.highestSigma() * (1 - 1e-5);
  return fromTheTop ? std::sqrt(1 + sigma * sigma) : sigma;
}

}  // namespace

SamplingRun::SamplingRun(RunContext& run, const Denoiser& model, const Conditioning& positive,
                         const Conditioning& negative, const Tensor& latent,
                         const SamplingSettings& settings)
    : run_(run),
      format_(model.latentFormat()),
      guidance_(settings.guidance),
      sampler_(findSampler(settings.sampler)),
      sigmas_(
          scheduleSigmas(model.schedule(), settings.scheduler, settings.steps, settings.denoise)),
      state_{.x = latent, .noise = {settings.seed, run.device()}} {
  if (finished()) return;
  // The first noise comes from the CPU on every device, as in ComfyUI.
  const Tensor noise = NoiseGenerator(settings.seed, {}).normal(latent.shape());
  state_.x = run.place(ops::addScaled(latent * format_.scale, noise,
                                      startingNoise(model.schedule(), sigmas_.front())),
                       Precision::Full);
  std::vector<Conditioning> prompts{positive};
  if (guidance_ != 1) prompts.push_back(negative);
  predictor_ = model.prepare(run, prompts, latent.size(0));
}

void SamplingRun::step() {
  sampler_(state_, sigmas_, [this](const Tensor& x, float sigma) {
    const std::vector<Tensor> clean = predictor_(run_, x, sigma);
    return clean.size() == 1 ? clean[0] : ops::addScaled(clean[1], clean[0] - clean[1], guidance_);
  });
  ++state_.step;
}

Tensor SamplingRun::preview() const {
  const Tensor latent = ops::toChannelsLast(ops::toHost(ops::slice(state_.denoised, 0, 0, 1)));
  const std::int64_t side = format_.previewSide;
  const Tensor rgb = ops::convolution(
      latent, ops::fromValues(format_.previewKernel, {3, format_.channels, side, side}),
      ops::fromValues(format_.previewOffset, {3}), {.padding = side / 2});
  return ops::reshape((rgb + 1.0) / 2, {latent.size(1), latent.size(2), 3});
}

Tensor SamplingRun::result() const {
  return stepCount() == 0 ? state_.x : ops::toHost(state_.x) / format_.scale;
}

}  // namespace gesso
