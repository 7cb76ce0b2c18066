#pragma once

#include "engine/ops/tensor.h"

// On images on the host: [batch, height, width, channels].
namespace gesso::ops {

// Over `radius` pixels each way, with the edges mirrored. `sigma` is in pixels.
Tensor gaussianBlur(const Tensor& x, std::int64_t radius, double sigma);

// Canny's edges, as kornia finds them: [batch, height, width, 1], which is 1 on an edge and else 0.
// The thresholds are on the Sobel gradient of the blurred brightness.
Tensor cannyEdges(const Tensor& x, float low, float high);

}  // namespace gesso::ops
