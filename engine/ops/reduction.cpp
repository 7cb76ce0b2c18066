#include "engine/ops/reduction.h"

#include <ATen/ops/empty.h>

#include "engine/ops/arithmetic.h"
#include "engine/ops/native.h"

namespace gesso::ops {
namespace {

// LibTorch has no shape-only form of some of these.
template <typename Reduce>
Tensor reduced(const Tensor& x, const Shape& dimensions, const Reduce& reduce) {
  const at::Tensor input = unwrap(x);
  if (!input.is_meta()) return wrap(reduce(input));
  Shape shape = x.shape();
  for (const std::int64_t dimension : dimensions)
    shape.at(dimension < 0 ? dimension + input.dim() : dimension) = 1;
  return wrap(at::empty(shape, input.options()));
}

}  // namespace

Tensor sum(const Tensor& x, const Shape& dimensions) {
  return reduced(x, dimensions, [&](const at::Tensor& all) { return all.sum(dimensions, true); });
}

Tensor mean(const Tensor& x, const Shape& dimensions) {
  const Tensor total = sum(x, dimensions);
  return total / (static_cast<double>(x.bytes()) / static_cast<double>(total.bytes()));
}

Tensor largest(const Tensor& x, const Shape& dimensions) {
  return reduced(x, dimensions, [&](const at::Tensor& all) { return all.amax(dimensions, true); });
}

Tensor smallest(const Tensor& x, const Shape& dimensions) {
  return reduced(x, dimensions, [&](const at::Tensor& all) { return all.amin(dimensions, true); });
}

Tensor deviation(const Tensor& x, const Shape& dimensions) {
  const Tensor centred = x - mean(x, dimensions);
  const Tensor squares = sum(centred * centred, dimensions);
  return power(
      squares / (static_cast<double>(x.bytes()) / static_cast<double>(squares.bytes()) - 1), 0.5);
}

}  // namespace gesso::ops
