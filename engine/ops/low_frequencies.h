#pragma once

#include "engine/ops/tensor.h"

namespace gesso::ops {

// FreeU's filter, on [batch, height, width, channels]: the Fourier coefficients at frequencies −1
// and 0 along both sides are multiplied by `factor`, and the real part is kept.
Tensor scaleLowestFrequencies(const Tensor& x, double factor);

}  // namespace gesso::ops
