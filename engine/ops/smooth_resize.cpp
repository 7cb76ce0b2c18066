#include "engine/ops/smooth_resize.h"

#include <ATen/ops/_upsample_bicubic2d_aa.h>
#include <ATen/ops/empty.h>

#include "engine/ops/host_allocator.h"
#include "engine/ops/native.h"

namespace gesso::ops {

// One side at a time, as LibTorch does it, so that the picture between is one that a dry run sees.
Tensor resizeSmoothly(const Tensor& x, std::int64_t height, std::int64_t width) {
  at::Tensor planes = unwrap(x).contiguous();
  for (const std::int64_t rows : {x.size(2), height}) {
    if (planes.size(2) == rows && planes.size(3) == width) continue;
    at::Tensor resized = at::empty({x.size(0), x.size(1), rows, width}, planes.options());
    if (!planes.is_meta()) {
      const Uncounted weightTables;  // A few entries for each row or column.
      at::_upsample_bicubic2d_aa_out(resized, planes, {rows, width}, false);
    }
    planes = resized;
  }
  return wrap(planes);
}

}  // namespace gesso::ops
