#pragma once

#include "engine/ops/tensor.h"

// What small convolutional networks need between their layers. On feature maps, on any device.
namespace gesso::ops {

// Negative values are multiplied by `slope`, or by their channel's own.
Tensor rectify(const Tensor& x, double slope = 0);
Tensor rectify(const Tensor& x, const Tensor& slopes);

// limit · tanh(x / limit)
Tensor softClamp(const Tensor& x, double limit);

// Between `factor`² channels and a square of pixels, in PyTorch's order.
Tensor channelsToPixels(const Tensor& x, std::int64_t factor);
Tensor pixelsToChannels(const Tensor& x, std::int64_t factor);

}  // namespace gesso::ops
