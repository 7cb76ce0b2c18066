#include "engine/ops/matrices.h"

#include "engine/ops/native.h"

namespace gesso::ops {

Tensor matrixProduct(const Tensor& a, const Tensor& b) { return wrap(unwrap(a).mm(unwrap(b))); }

Tensor scatteredBytes(const Tensor& buffer, const Shape& shape, const Shape& strides) {
  return wrap(unwrap(buffer).as_strided(shape, strides));
}

std::string_view memoryOf(const Tensor& x) {
  const at::Tensor tensor = unwrap(x);
  TORCH_CHECK(tensor.is_cpu() && tensor.is_contiguous(), "The tensor is not packed on the host.");
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

}  // namespace gesso::ops
