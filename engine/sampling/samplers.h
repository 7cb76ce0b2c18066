#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ops/noise.h"
#include "engine/ops/tensor.h"

namespace gesso {

// All that passes from one step to the next.
struct SamplerState {
  Tensor x;
  Tensor denoised;  // The estimate that the last step made.
  std::size_t step = 0;
  NoiseGenerator noise;
};

using Denoise = std::function<Tensor(const Tensor& x, float sigma)>;

// Takes x from sigmas[step] to sigmas[step + 1] and sets `denoised`, without waiting for the
// device.
using SamplerStep = void (*)(SamplerState& state, std::span<const float> sigmas,
                             const Denoise& denoise);

std::vector<std::string> samplerNames();
SamplerStep findSampler(std::string_view name);

}  // namespace gesso
