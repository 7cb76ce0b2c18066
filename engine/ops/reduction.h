#pragma once

#include "engine/ops/tensor.h"

// Each keeps the dimensions that it reduces, at size 1, and waits for no device.
namespace gesso::ops {

Tensor sum(const Tensor& x, const Shape& dimensions);
Tensor mean(const Tensor& x, const Shape& dimensions);
Tensor largest(const Tensor& x, const Shape& dimensions);
Tensor smallest(const Tensor& x, const Shape& dimensions);
// The sample's standard deviation, over n − 1.
Tensor deviation(const Tensor& x, const Shape& dimensions);

}  // namespace gesso::ops
