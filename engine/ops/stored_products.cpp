#include "engine/ops/stored_products.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>

#include <numeric>

#include "engine/ops/fused_operators.h"
#include "engine/ops/native.h"
#include "engine/ops/product_work.h"

namespace gesso::ops {

Tensor linearFromStored(const Tensor& x, std::span<const StoredTensor> parts, const Tensor& bias,
                        const Tensor& residual) {
  const std::int64_t columns = x.size(-1);
  // A stretch must end where a row and a granule both do.
  std::int64_t step = 1;
  std::int64_t outputs = 0;
  for (const StoredTensor& part : parts) {
    TORCH_CHECK(part.elements() % columns == 0, "linear: the input does not fit the weight");
    step = std::lcm(step, std::lcm(columns, part.granule()) / columns);
    outputs += part.elements() / columns;
  }
  const std::int64_t most =
      std::min(std::max(stretchElements(x.device()) / columns / step * step, step), outputs);
  const at::Tensor inputs = unwrap(x).contiguous().view({-1, columns});
  const at::Tensor result = at::empty({inputs.size(0), outputs}, inputs.options());
  const at::Tensor stretch = at::empty({most, columns}, inputs.options());
  std::int64_t output = 0;
  for (StoredTensor part : parts) {
    part.data = reshape(part.data, {-1});
    const std::int64_t rows = part.elements() / columns;
    for (std::int64_t row = 0; row < rows; row += most) {
      const std::int64_t count = std::min(most, rows - row);
      const at::Tensor weight = stretch.narrow(0, 0, count);
      decodeInto(wrap(weight), part.slice(row * columns, count * columns));
      // With the bias, so that a sum in half precision is rounded once.
      result.narrow(1, output + row, count)
          .copy_(bias.defined()
                     ? at::addmm(unwrap(bias).narrow(0, output + row, count), inputs, weight.t())
                     : at::mm(inputs, weight.t()));
      if (result.is_meta()) break;  // The other stretches take no more room.
    }
    // Each of its values is read as stored, written, and read again.
    const auto values = static_cast<double>(part.elements());
    noteProduct({.matrixFlops = 2 * values * static_cast<double>(inputs.size(0)),
                 .bytes = static_cast<double>(part.data.bytes()) +
                          2 * values * static_cast<double>(inputs.itemsize())},
                x.dtype());
    output += rows;
  }
  Shape shape = x.shape();
  shape.back() = outputs;
  return wrap(residual.defined() ? result.view(shape).add_(unwrap(residual)) : result.view(shape));
}

Tensor linearOfOneRow(const Tensor& x, std::span<const StoredTensor> parts, const Tensor& bias,
                      const Tensor& residual) {
  Tensor y = parts.size() == 1 ? fused::linearOfOneRow(x, parts.front()) : Tensor();
  if (!y.defined()) return linearFromStored(x, parts, bias, residual);
  if (bias.defined()) unwrap(y).add_(unwrap(bias));
  if (residual.defined()) unwrap(y).add_(unwrap(residual));
  return y;
}

}  // namespace gesso::ops
