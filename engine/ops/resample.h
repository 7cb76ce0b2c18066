#pragma once

#include "engine/ops/tensor.h"

// On feature maps: [batch, height, width, channels].
namespace gesso::ops {

Tensor resizeNearest(const Tensor& x, std::int64_t height, std::int64_t width);

// Adds a row of zeros below and a column to the right.
Tensor padBottomRight(const Tensor& x);

}  // namespace gesso::ops
