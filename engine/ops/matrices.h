#pragma once

#include <string_view>

#include "engine/ops/tensor.h"

// For computing weights from stored tensors, and for writing them.
namespace gesso::ops {

// [rows, inner] by [inner, columns].
Tensor matrixProduct(const Tensor& a, const Tensor& b);

// A view of some of a buffer's bytes, with `strides` between them.
Tensor scatteredBytes(const Tensor& buffer, const Shape& shape, const Shape& strides);

// Of a packed tensor on the host, for as long as it lives.
std::string_view memoryOf(const Tensor& x);

}  // namespace gesso::ops
