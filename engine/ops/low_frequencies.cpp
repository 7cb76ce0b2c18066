#include "engine/ops/low_frequencies.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include <numbers>

#include "engine/ops/native.h"

namespace gesso::ops {

// Four coefficients need no transform: it is a projection on their cosines and sines.
Tensor scaleLowestFrequencies(const Tensor& x, double factor) {
  const at::Tensor input = unwrap(x);
  const auto options = input.options().dtype(at::kFloat);
  // The angles along a side at each frequency. A side of one pixel has only one.
  const auto angles = [&](std::int64_t side) {
    const at::Tensor frequencies = at::arange(std::min<std::int64_t>(side, 2), options);
    return frequencies.view({-1, 1}).mul(
        at::arange(side, options).mul_(2 * std::numbers::pi / static_cast<double>(side)));
  };
  const std::int64_t pixels = x.size(1) * x.size(2);
  const at::Tensor phases = angles(x.size(1))
                                .view({-1, 1, x.size(1), 1})
                                .add(angles(x.size(2)).view({1, -1, 1, x.size(2)}))
                                .view({-1, pixels});
  const at::Tensor waves = at::cat({phases.cos(), phases.sin()});
  const at::Tensor result = at::empty(input.sizes(), options).copy_(input);
  for (std::int64_t picture = 0; picture < x.size(0); ++picture) {
    const at::Tensor rows = result.select(0, picture).view({pixels, -1});
    rows.addmm_(waves.t(), waves.mm(rows), 1, (factor - 1) / static_cast<double>(pixels));
  }
  return convert(wrap(result), x.dtype());
}

}  // namespace gesso::ops
