#include "engine/ops/convolutional.h"

#include <ATen/ops/leaky_relu.h>

#include "engine/ops/native.h"

namespace gesso::ops {

Tensor rectify(const Tensor& x, double slope) { return wrap(at::leaky_relu(unwrap(x), slope)); }

Tensor rectify(const Tensor& x, const Tensor& slopes) {
  const at::Tensor input = unwrap(x);
  return wrap(input.clamp_min(0).addcmul_(input.clamp_max(0), unwrap(slopes)));
}

Tensor softClamp(const Tensor& x, double limit) {
  return wrap(unwrap(x).div(limit).tanh().mul(limit));
}

Tensor channelsToPixels(const Tensor& x, std::int64_t factor) {
  const Tensor squares = reshape(x, {x.size(0), x.size(1), x.size(2), -1, factor, factor});
  return reshape(permute(squares, {0, 1, 4, 2, 5, 3}),
                 {x.size(0), x.size(1) * factor, x.size(2) * factor, -1});
}

Tensor pixelsToChannels(const Tensor& x, std::int64_t factor) {
  const std::int64_t height = x.size(1) / factor;
  const std::int64_t width = x.size(2) / factor;
  const Tensor squares = reshape(x, {x.size(0), height, factor, width, factor, -1});
  return reshape(permute(squares, {0, 1, 3, 5, 2, 4}), {x.size(0), height, width, -1});
}

}  // namespace gesso::ops
