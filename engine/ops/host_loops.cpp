#include "engine/ops/host_loops.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include "engine/ops/native.h"

namespace gesso::ops {

Tensor computed(const Shape& shape, const std::vector<Tensor>& inputs,
                const std::function<void(Results, const std::vector<Values>&)>& fill) {
  std::vector<at::Tensor> held;
  held.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    TORCH_CHECK(fusable(input), "A host loop takes only fp32 tensors on the host.");
    held.push_back(unwrap(input).contiguous());
  }
  const at::Tensor result = at::empty(shape, at::dtype(at::kFloat).device(nativeDevice({})));
  if (result.is_meta()) return wrap(result);
  std::vector<Values> values;
  values.reserve(held.size());
  for (const at::Tensor& input : held)
    values.emplace_back(input.const_data_ptr<float>(), input.numel());
  fill(Results(result.data_ptr<float>(), result.numel()), values);
  return wrap(result);
}

void readValues(const Tensor& x, const std::function<void(Values)>& read) {
  computed({0}, {x}, [&](Results, const std::vector<Values>& in) { read(in[0]); });
}

std::int64_t strideOf(const Shape& shape, int dimension) {
  return c10::multiply_integers(shape.begin() + dimension + 1, shape.end());
}

Tensor filled(const Shape& shape, float value) {
  return computed(shape, {}, [&](Results out, const auto&) { std::ranges::fill(out, value); });
}

void inParallel(std::int64_t count, std::int64_t cost,
                const std::function<void(std::int64_t)>& body) {
  constexpr std::int64_t worthAThread = 1 << 16;
  at::parallel_for(0, count, 1 + worthAThread / std::max<std::int64_t>(cost, 1),
                   [&](std::int64_t first, std::int64_t last) {
                     for (std::int64_t index = first; index < last; ++index) body(index);
                   });
}

Tensor scratchCharge(std::int64_t bytes) {
  // Never written, so it takes no pages of its own.
  return wrap(at::empty({bytes}, at::dtype(at::kByte).device(nativeDevice({}))));
}

}  // namespace gesso::ops
