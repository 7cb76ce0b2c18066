#include "engine/sampling/sampling_run.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "engine/sampling/schedulers.h"

namespace gesso {
namespace {

// From the top of the schedule, the noise also stands in for the missing picture's unit variance.
double startingNoise(const NoiseSchedule& schedule, double sigma) {
  const bool fromTheTop = sigma >= schedule.highestSigma() * (1 - 1e-5);
  return fromTheTop ? std::sqrt(1 + sigma * sigma) : sigma;
}

// On the CPU the same seed would give the first noise again, and spoil the picture.
std::uint64_t seedOfLaterNoise(std::uint64_t seed, Device device) {
  return device.kind == Device::Kind::Cuda ? seed : seed + 1;
}

}  // namespace

SamplingRun::SamplingRun(RunContext& run, const DiffusionModel& model, const Conditioning& positive,
                         const Conditioning& negative, const Tensor& latent,
                         const SamplingSettings& settings)
    : run_(run.with(model.patches)),
      model_(model),
      format_(model.format),
      guidance_(settings.guidance),
      sampler_(findSampler(settings.sampler)),
      sigmas_(scheduleSigmas(model.schedule, settings.scheduler, settings.steps, settings.denoise)),
      state_{.x = latent, .noise = {seedOfLaterNoise(settings.seed, run.device()), run.device()}} {
  if (finished()) return;
  // Two latents, three times: the last state, the new one, and its message.
  roomForStates_ = ops::buffer(6 * latent.bytes(), {});
  // The first noise comes from the CPU on every device, as in ComfyUI.
  const Tensor noise = NoiseGenerator(settings.seed, {}).normal(latent.shape());
  state_.x = run.place(
      ops::addScaled(latent * format_.scale, noise, startingNoise(model.schedule, sigmas_.front())),
      Precision::Full);
  std::vector<PassSetup::Entry> entries{{positive.prompts.front()}};
  if (guidance_ != 1) entries.push_back({negative.prompts.front(), true});
  const auto prepare = [&](std::vector<PassSetup::Entry> together) {
    passes_.push_back(model.denoiser->prepare(run_, {model,
                                                     std::move(together),
                                                     {0, 0, latent.size(2), latent.size(3)},
                                                     latent * format_.scale,
                                                     {},
                                                     settings.seed}));
  };
  if (run.parts(Split::Guidance, std::ssize(entries)) == 1 &&
      model.denoiser->canShareAPass(entries)) {
    prepare(entries);
    return;
  }
  for (const PassSetup::Entry& entry : entries) prepare({entry});
}

Tensor SamplingRun::guidedEstimate(const Tensor& x, std::int64_t firstPicture, float sigma) {
  const double variance = static_cast<double>(sigma) * sigma + 1;
  const PassInput input{x / std::sqrt(variance), firstPicture, sigma,
                        static_cast<double>(model_.schedule.nearestTimestep(sigma))};
  const bool velocity = model_.prediction == Prediction::Velocity;
  const Tensor base = velocity ? x / variance : x;
  const double outputFactor = velocity ? -sigma / std::sqrt(variance) : -sigma;
  std::vector<Tensor> clean;
  for (const Pass& pass : passes_) {
    for (const Tensor& output : pass(run_, input))
      clean.push_back(ops::addScaled(base, output, outputFactor));
  }
  return clean.size() == 1 ? clean[0] : ops::addScaled(clean[1], clean[0] - clean[1], guidance_);
}

void SamplingRun::step() {
  sampler_(state_, sigmas_, [this](const Tensor& x, float sigma) {
    ops::Assembly estimate(x.shape());
    run_.inPieces(x.size(0), run_.parts(Split::Batch, x.size(0)),
                  [&](std::int64_t start, std::int64_t length) {
                    estimate.add(guidedEstimate(ops::slice(x, 0, start, length), start, sigma),
                                 {start});
                  });
    return estimate.whole();
  });
  ++state_.step;
}

Tensor SamplingRun::preview() const {
  const Tensor latent = ops::toChannelsLast(ops::toHost(ops::slice(state_.denoised, 0, 0, 1)));
  const std::int64_t side = format_.previewSide;
  WeightLayout layout{{3, format_.channels, side, side}, WeightForm::Convolution};
  layout.packing = ops::packingFor(layout, latent, {.padding = side / 2});
  const Tensor rgb = ops::convolution(
      latent,
      ops::prepareWeight(std::array{ops::fromValues(format_.previewKernel, layout.shape)}, layout),
      ops::fromValues(format_.previewOffset, {3}), {.padding = side / 2});
  return ops::reshape((rgb + 1.0) / 2, {latent.size(1), latent.size(2), 3});
}

// The step, x, the last estimate, and the noise generator. It passes only between workers of one
// build.
std::string SamplingRun::saveState() const {
  constexpr std::size_t generatorBytes = 8 << 10;
  std::string saved(reinterpret_cast<const char*>(&state_.step), sizeof state_.step);
  if (!DryRun::isActive()) saved.reserve(2 * state_.x.bytes() + generatorBytes);
  for (const Tensor& tensor : {state_.x, state_.denoised}) {
    const Tensor onHost = ops::toHost(tensor);
    if (DryRun::isActive()) continue;
    const std::vector<float> values = ops::toFloats(onHost);
    saved.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  }
  saved += state_.noise.position();
  return saved;
}

void SamplingRun::restoreState(std::string_view saved) {
  const auto take = [&](void* into, std::size_t bytes) {
    if (saved.size() < bytes)
      throw runFailed("The saved sampler state is cut short. Run the graph again.");
    std::memcpy(into, saved.data(), bytes);
    saved.remove_prefix(bytes);
  };
  take(&state_.step, sizeof state_.step);
  const Shape shape = state_.x.shape();
  std::vector<float> values(state_.x.bytes() / sizeof(float));
  for (Tensor* tensor : {&state_.x, &state_.denoised}) {
    take(values.data(), values.size() * sizeof(float));
    *tensor = run_.place(ops::fromValues(values, shape), Precision::Full);
  }
  state_.noise.moveTo(saved);
}

Tensor SamplingRun::result() const {
  return stepCount() == 0 ? state_.x : ops::toHost(state_.x) / format_.scale;
}

}  // namespace gesso
