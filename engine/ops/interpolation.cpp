#include "engine/ops/interpolation.h"

#include <ATen/ops/_upsample_nearest_exact2d.h>
#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/upsample_bicubic2d.h>
#include <ATen/ops/upsample_bilinear2d.h>

#include <cmath>

#include "engine/ops/host_allocator.h"
#include "engine/ops/native.h"

namespace gesso::ops {

Tensor interpolate(const Tensor& x, std::int64_t height, std::int64_t width, Interpolation method) {
  if (x.size(2) == height && x.size(3) == width) return x;
  const at::Tensor planes = unwrap(x).contiguous().view({1, -1, x.size(2), x.size(3)});
  at::Tensor result = at::empty({1, planes.size(1), height, width}, planes.options());
  if (!planes.is_meta()) {
    const Uncounted indexTables;  // One entry for each row and column.
    switch (method) {
      case Interpolation::NearestExact:
        at::_upsample_nearest_exact2d_out(result, planes, {height, width});
        break;
      case Interpolation::Bilinear:
        at::upsample_bilinear2d_out(result, planes, {height, width}, false);
        break;
      case Interpolation::Bicubic:
        at::upsample_bicubic2d_out(result, planes, {height, width}, false);
        break;
      case Interpolation::Area:
        at::adaptive_avg_pool2d_out(result, planes, {height, width});
        break;
    }
  }
  return wrap(result.view({x.size(0), x.size(1), height, width}));
}

Tensor cropToProportions(const Tensor& x, std::int64_t height, std::int64_t width) {
  const double had = static_cast<double>(x.size(3)) / static_cast<double>(x.size(2));
  const double wanted = static_cast<double>(width) / static_cast<double>(height);
  const int dimension = had > wanted ? 3 : 2;
  const auto whole = static_cast<double>(x.size(dimension));
  const double kept = whole * (had > wanted ? wanted / had : had / wanted);
  const auto margin = std::min(static_cast<std::int64_t>(std::nearbyint((whole - kept) / 2)),
                               (x.size(dimension) - 1) / 2);
  return slice(x, dimension, margin, x.size(dimension) - 2 * margin);
}

}  // namespace gesso::ops
