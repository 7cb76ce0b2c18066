#include <ATen/ops/upsample_nearest2d_backward.h>

#include "engine/ops/gradients.h"
#include "engine/ops/reduction.h"
#include "engine/ops/resample.h"
#include "engine/ops/tape_node.h"

namespace gesso::ops::recorded {

Tensor summedTo(const Tensor& gradient, const Shape& shape) {
  const Shape whole = gradient.shape();
  const std::int64_t added = std::ssize(whole) - std::ssize(shape);
  Shape dimensions;
  for (std::int64_t i = 0; i < std::ssize(whole); ++i) {
    if (whole[i] > 1 && (i < added || shape[i - added] == 1)) dimensions.push_back(i);
  }
  return ops::reshape(dimensions.empty() ? gradient : sum(gradient, dimensions), shape);
}

Tensor transfer(const Tensor& x, Device device, DType dtype) {
  if (x.device() == device && x.dtype() == dtype) return x;
  return record(
      {x}, [&] { return ops::transfer(x, device, dtype); },
      [from = x.device(), type = x.dtype()](const Tensor& dy, const InputGradients& to) {
        to.give(0, ops::transfer(dy, from, type));
      });
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  return record(
      {x}, [&] { return ops::reshape(x, shape); },
      [before = x.shape()](const Tensor& dy, const InputGradients& to) {
        to.give(0, ops::reshape(dy, before));
      });
}

Tensor slice(const Tensor& x, int dimension, std::int64_t start, std::int64_t length) {
  if (length == x.size(dimension)) return x;
  Shape corner(x.shape().size());
  corner[dimension < 0 ? dimension + std::ssize(corner) : dimension] = start;
  return record(
      {x}, [&] { return ops::slice(x, dimension, start, length); },
      [shape = x.shape(), corner](const Tensor& dy, const InputGradients& to) {
        Assembly whole(shape);
        whole.add(dy, corner);
        to.give(0, whole.whole());
      });
}

Tensor concat(std::span<const Tensor> parts, int dimension) {
  Shape lengths;
  for (const Tensor& part : parts) lengths.push_back(part.size(dimension));
  return record(
      {parts.begin(), parts.end()}, [&] { return ops::concat(parts, dimension); },
      [lengths, dimension](const Tensor& dy, const InputGradients& to) {
        std::int64_t start = 0;
        for (std::size_t i = 0; i < lengths.size(); start += lengths[i++])
          to.offer(i, [&] { return copy(ops::slice(dy, dimension, start, lengths[i])); });
      });
}

Tensor permute(const Tensor& x, const Shape& order) {
  Shape back(order.size());
  for (std::int64_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  return record(
      {x}, [&] { return ops::permute(x, order); },
      [back](const Tensor& dy, const InputGradients& to) { to.give(0, ops::permute(dy, back)); });
}

Tensor resizeNearest(const Tensor& x, std::int64_t height, std::int64_t width) {
  return record(
      {x}, [&] { return ops::resizeNearest(x, height, width); },
      [shape = x.shape(), height, width](const Tensor& dy, const InputGradients& to) {
        const Tensor planes = toChannelsFirst(dy);
        to.give(0,
                toChannelsLast(wrap(at::upsample_nearest2d_backward(
                    unwrap(planes), {height, width}, {shape[0], shape[3], shape[1], shape[2]}))));
      });
}

}  // namespace gesso::ops::recorded
