#include "engine/sampling/samplers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/core/error.h"
#include "engine/ops/arithmetic.h"

namespace gesso {
namespace {

// Along the straight line from x at level `from` to the clean estimate at level 0.
Tensor eulerMove(const Tensor& x, const Tensor& denoised, double from, double to) {
  return ops::addScaled(denoised, x - denoised, to / from);
}

void euler(SamplerState& state, std::span<const float> sigmas, const Denoise& denoise) {
  state.denoised = denoise(state.x, sigmas[state.step]);
  state.x = eulerMove(state.x, state.denoised, sigmas[state.step], sigmas[state.step + 1]);
}

// Goes below the next level, then adds fresh noise back up to it.
void eulerAncestral(SamplerState& state, std::span<const float> sigmas, const Denoise& denoise) {
  const double from = sigmas[state.step];
  const double to = sigmas[state.step + 1];
  const double down = to * to / from;
  const double up = std::sqrt(std::max(to * to - down * down, 0.0));
  state.denoised = denoise(state.x, sigmas[state.step]);
  state.x = eulerMove(state.x, state.denoised, from, down);
  if (to > 0) state.x = ops::addScaled(state.x, state.noise.normal(state.x.shape()), up);
}

// Algorithm 2 of DPM-Solver++ (Lu et al., 2022): the estimate is extrapolated in log σ.
void dpmpp2m(SamplerState& state, std::span<const float> sigmas, const Denoise& denoise) {
  const double from = sigmas[state.step];
  const double to = sigmas[state.step + 1];
  const Tensor previous = std::exchange(state.denoised, denoise(state.x, sigmas[state.step]));
  Tensor target = state.denoised;
  // A long schedule may repeat a level, which leaves no slope to follow.
  if (state.step > 0 && to > 0 && sigmas[state.step - 1] > from) {
    const double ratio = std::log(from / to) / std::log(sigmas[state.step - 1] / from);
    target = ops::addScaled(target, target - previous, ratio / 2);
  }
  state.x = eulerMove(state.x, target, from, to);
}

struct Sampler {
  std::string_view name;
  SamplerStep step;
};

constexpr std::array<Sampler, 3> samplers{
    {{"euler", euler}, {"euler_ancestral", eulerAncestral}, {"dpmpp_2m", dpmpp2m}}};

}  // namespace

std::vector<std::string> samplerNames() {
  std::vector<std::string> names;
  names.reserve(samplers.size());
  for (const Sampler& sampler : samplers) names.emplace_back(sampler.name);
  return names;
}

SamplerStep findSampler(std::string_view name) {
  const auto* found = std::ranges::find(samplers, name, &Sampler::name);
  if (found == samplers.end()) throw badInput("There is no sampler {}.", name);
  return found->step;
}

}  // namespace gesso
