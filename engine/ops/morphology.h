#pragma once

#include "engine/ops/tensor.h"

// On the host, over dimensions 1 and 2: masks [batch, height, width], and images. Nothing beyond
// the edges counts. The time grows only with the logarithm of the size.
namespace gesso::ops {

// The largest or the smallest value in a square of `side` pixels, which starts side / 2 before
// each.
Tensor dilate(const Tensor& x, std::int64_t side);
Tensor erode(const Tensor& x, std::int64_t side);

// As dilate(), but the square ends side / 2 after each pixel. For an even side, this one undoes the
// shift that erode() makes.
Tensor dilateBack(const Tensor& x, std::int64_t side);

// The same within `radius` steps along rows and columns.
Tensor dilateByDiamond(const Tensor& x, std::int64_t radius);
Tensor erodeByDiamond(const Tensor& x, std::int64_t radius);

}  // namespace gesso::ops
