#include "engine/models/sd/sd_denoiser.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gesso::sd {
namespace {

// Repeating a prompt's tokens leaves attention to them unchanged, so prompts of unequal length can
// share a batch at their least common multiple.
std::int64_t commonLength(std::span<const Conditioning> prompts) {
  std::int64_t length = 1;
  for (const Conditioning& prompt : prompts) length = std::lcm(length, prompt.hidden.size(1));
  return length;
}

bool worthBatching(std::span<const Conditioning> prompts) {
  constexpr std::int64_t mostRepeats = 4;
  const std::int64_t length = commonLength(prompts);
  return std::ranges::all_of(prompts, [&](const Conditioning& prompt) {
    return length <= mostRepeats * prompt.hidden.size(1);
  });
}

}  // namespace

SdDenoiser::SdDenoiser(UNet unet, Prediction prediction, NoiseSchedule schedule,
                       LatentFormat format)
    : unet_(std::move(unet)),
      prediction_(prediction),
      schedule_(std::move(schedule)),
      format_(std::move(format)) {
  format_.channels = unet_.latentChannels();
  format_.previewKernel.resize(3 * format_.channels * format_.previewSide * format_.previewSide);
}

Predictor SdDenoiser::prepare(RunContext& run, std::span<const Conditioning> prompts) const {
  for (const Conditioning& prompt : prompts) {
    if (prompt.hidden.size(2) != unet_.promptWidth()) {
      throw badInput(
          "The prompt was encoded {} wide, and this model takes {}. Encode it with the CLIP of the "
          "same checkpoint.",
          prompt.hidden.size(2), unet_.promptWidth());
    }
  }
  const std::size_t together = worthBatching(prompts) ? prompts.size() : 1;
  std::vector<Pass> passes;
  for (std::size_t i = 0; i < prompts.size(); i += together)
    passes.push_back(preparePass(run, prompts.subspan(i, together)));
  return [this, passes = std::move(passes)](RunContext& stepRun, const Tensor& x, float sigma) {
    return predict(stepRun, passes, x, sigma);
  };
}

SdDenoiser::Pass SdDenoiser::preparePass(RunContext& run,
                                         std::span<const Conditioning> prompts) const {
  const std::int64_t length = commonLength(prompts);
  std::vector<Tensor> rows;
  for (const Conditioning& prompt : prompts)
    rows.push_back(ops::repeat(prompt.hidden, 1, length / prompt.hidden.size(1)));
  return {unet_.projectPrompt(run, ops::concat(rows, 0)), std::ssize(prompts)};
}

std::vector<Tensor> SdDenoiser::predict(RunContext& run, std::span<const Pass> passes,
                                        const Tensor& x, float sigma) const {
  const double variance = static_cast<double>(sigma) * sigma + 1;
  const Tensor input = x / std::sqrt(variance);
  const bool velocity = prediction_ == Prediction::Velocity;
  const Tensor base = velocity ? x / variance : x;
  const double outputFactor = velocity ? -sigma / std::sqrt(variance) : -sigma;
  const std::int64_t batch = x.size(0);
  std::vector<Tensor> clean;
  for (const Pass& pass : passes) {
    const Tensor output = unet_.forward(run, ops::repeat(input, 0, pass.prompts),
                                        schedule_.nearestTimestep(sigma), pass.keys);
    for (std::int64_t i = 0; i < pass.prompts; ++i) {
      clean.push_back(ops::addScaled(base, ops::slice(output, 0, i * batch, batch), outputFactor));
    }
  }
  return clean;
}

}  // namespace gesso::sd
