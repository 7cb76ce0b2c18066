#pragma once

#include "engine/ops/arithmetic.h"
#include "engine/ops/tensor.h"

namespace gesso::ops {

struct GroupNormOptions {
  std::int64_t groups = 32;
  double epsilon = 1e-5;
  Activation activation = Activation::None;  // Applied to the result.
};

// x: [batch, height, width, channels]. `shift`, if defined, is [1 or batch, channels] and is added
// to x first.
Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                 const GroupNormOptions& options, const Tensor& shift = {});

// These two are over the last dimension. A layer norm's weight and bias may be undefined.
Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double epsilon);
Tensor rmsNorm(const Tensor& x, const Tensor& weight, double epsilon);

}  // namespace gesso::ops
