#pragma once

#include "engine/ops/tensor.h"

// On planes: [batch, channels, height, width].
namespace gesso::ops {

// As PyTorch's, with no corners aligned and no antialiasing.
enum class Interpolation : std::uint8_t { NearestExact, Bilinear, Bicubic, Area };

Tensor interpolate(const Tensor& x, std::int64_t height, std::int64_t width, Interpolation method);

// The middle of `x` that has the proportions of `height` by `width`, rounded as ComfyUI rounds it.
Tensor cropToProportions(const Tensor& x, std::int64_t height, std::int64_t width);

}  // namespace gesso::ops
