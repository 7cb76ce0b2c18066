#pragma once

#include "engine/ops/tensor.h"

namespace gesso::ops {

// PyTorch's bicubic interpolation with antialiasing, of [batch, channels, height, width] on the
// host.
Tensor resizeSmoothly(const Tensor& x, std::int64_t height, std::int64_t width);

}  // namespace gesso::ops
