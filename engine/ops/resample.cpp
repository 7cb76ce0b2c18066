#include "engine/ops/resample.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/upsample_nearest2d.h>

#include "engine/ops/gradients.h"
#include "engine/ops/native.h"

namespace gesso::ops {

Tensor resizeNearest(const Tensor& x, std::int64_t height, std::int64_t width) {
  if (isTracked(x)) return recorded::resizeNearest(x, height, width);
  const at::Tensor resized =
      at::upsample_nearest2d(unwrap(x).permute({0, 3, 1, 2}), {height, width});
  return wrap(resized.permute({0, 2, 3, 1}).contiguous());
}

Tensor padBottomRight(const Tensor& x) {
  return wrap(at::constant_pad_nd(unwrap(x), {0, 0, 0, 1, 0, 1}));
}

}  // namespace gesso::ops
