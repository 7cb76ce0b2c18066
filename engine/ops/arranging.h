#pragma once

#include "engine/ops/tensor.h"

// Moving the pixels of host tensors about. Dimensions that a `corner` leaves out start at 0.
namespace gesso::ops {

Tensor mirrored(const Tensor& x, int dimension);
// Clockwise, where `rows` and the dimension after it are the picture.
Tensor turned(const Tensor& x, int rows, int quarters);

// `base` with `part` in place of what it has from `corner` on.
Tensor pasted(const Tensor& base, const Tensor& part, const Shape& corner);
// `x` at `corner` of a tensor that is otherwise `value`.
Tensor padded(const Tensor& x, const Shape& shape, const Shape& corner, float value);
// `x` continued to `length` by its mirror image, and once that runs out by its first item.
Tensor extended(const Tensor& x, int dimension, std::int64_t length);

}  // namespace gesso::ops
