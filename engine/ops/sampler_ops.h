#pragma once

#include "engine/ops/tensor.h"

// What only the samplers need.
namespace gesso::ops {

// On the host: what the `draw`th torch.randn on CUDA gives for a small tensor, as A1111 imitates
// it.
Tensor philoxNormal(std::uint64_t seed, std::uint64_t draw, const Shape& shape);

// An fp32 tensor on `device`, with no wait for the work that is queued there.
Tensor upload(const Tensor& x, Device device);

// 1 where x ≥ threshold, else 0.
Tensor reaches(const Tensor& x, double threshold);

// Host arithmetic, rounded as PyTorch rounds it.
std::vector<float> powers(std::span<const float> values, double exponent);

}  // namespace gesso::ops
