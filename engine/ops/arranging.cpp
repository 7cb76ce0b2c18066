#include "engine/ops/arranging.h"

#include <numeric>

#include "engine/ops/host_loops.h"
#include "engine/ops/native.h"

namespace gesso::ops {
namespace {

// `length` items along `dimension`, each the one of `x` that `source` names.
Tensor picked(const Tensor& x, int dimension, std::int64_t length,
              const std::function<std::int64_t(std::int64_t)>& source) {
  Shape shape = x.shape();
  const std::int64_t had = std::exchange(shape[dimension], length);
  const std::int64_t item = strideOf(shape, dimension);
  return computed(shape, {x}, [&](Results out, const std::vector<Values>& in) {
    for (std::int64_t i = 0; i * item < std::ssize(out); ++i)
      std::copy_n(&in[0][(i / length * had + source(i % length)) * item], item, &out[i * item]);
  });
}

Tensor overwritten(Tensor fresh, const Tensor& part, const Shape& corner) {
  at::Tensor place = unwrap(fresh);
  for (int i = 0; i < place.dim(); ++i)
    place = place.narrow(i, i < std::ssize(corner) ? corner[i] : 0, part.size(i));
  place.copy_(unwrap(part));
  return fresh;
}

}  // namespace

Tensor mirrored(const Tensor& x, int dimension) {
  const std::int64_t length = x.size(dimension);
  return picked(x, dimension, length, [&](std::int64_t i) { return length - 1 - i; });
}

Tensor turned(const Tensor& x, int rows, int quarters) {
  if (quarters == 0) return x;
  if (quarters == 2) return mirrored(mirrored(x, rows), rows + 1);
  Shape order(x.shape().size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rows], order[rows + 1]);
  return mirrored(permute(x, order), quarters == 1 ? rows + 1 : rows);
}

Tensor pasted(const Tensor& base, const Tensor& part, const Shape& corner) {
  return overwritten(copy(base), part, corner);
}

Tensor padded(const Tensor& x, const Shape& shape, const Shape& corner, float value) {
  return x.shape() == shape ? x : overwritten(filled(shape, value), x, corner);
}

Tensor extended(const Tensor& x, int dimension, std::int64_t length) {
  const std::int64_t last = x.size(dimension) - 1;
  if (length == last + 1) return x;
  return picked(x, dimension, length, [&](std::int64_t i) {
    return i <= last ? i : std::max<std::int64_t>(2 * last - i, 0);
  });
}

}  // namespace gesso::ops
