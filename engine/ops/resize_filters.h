#pragma once

#include "engine/ops/tensor.h"

// The ways to resize that LibTorch lacks. On host planes: [batch, channels, height, width].
namespace gesso::ops {

// The run of source pixels that make one pixel of the result. The weights add up to 1.
struct Taps {
  std::int64_t first = 0;
  std::vector<double> weights;
};

// Keys's cubic for each of `to` pixels, widened when shrinking so that nothing aliases.
std::vector<Taps> cubicTaps(std::int64_t from, std::int64_t to);

// Bit for bit as Pillow does it: in 8 bits, with a fourth channel taken as alpha.
Tensor resizeLanczos(const Tensor& x, std::int64_t height, std::int64_t width);

// ComfyUI's "bislerp": each cell's channels are a vector, which is turned rather than faded.
Tensor resizeSpherically(const Tensor& x, std::int64_t height, std::int64_t width);

}  // namespace gesso::ops
