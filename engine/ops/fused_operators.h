#pragma once

#include "engine/ops/decoding.h"
#include "engine/ops/normalization.h"

// The fused forms of the operators of the same names. Each gives an undefined tensor, or false,
// where the plain form must be used.
namespace gesso::fused {

Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                 const ops::GroupNormOptions& options, const Tensor& shift);
Tensor geglu(const Tensor& x);
Tensor modulatedNorm(const Tensor& x, const Tensor& scale, const Tensor& shift, double epsilon);
Tensor rmsNorm(const Tensor& x, const Tensor& weight, double epsilon,
               const std::optional<ops::Rotation>& rotation);
bool decodeInto(const Tensor& place, const StoredTensor& stored);
Tensor linearOfOneRow(const Tensor& x, const StoredTensor& weight);

}  // namespace gesso::fused
