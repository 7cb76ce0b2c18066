#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "engine/ops/tensor.h"

// Plain loops over fp32 tensors on the host, for what LibTorch has no operator for, or only one
// with temporaries. They have no gradient. A dry run allocates the same, and runs no loop.
namespace gesso::ops {

using Values = std::span<const float>;
using Results = std::span<float>;

// A new tensor, all of which `fill` must write. Each input comes in row-major order.
Tensor computed(const Shape& shape, const std::vector<Tensor>& inputs,
                const std::function<void(Results out, const std::vector<Values>& in)>& fill);

// Shows `read` the values of `x`, but not in a dry run. So they must decide no size.
void readValues(const Tensor& x, const std::function<void(Values values)>& read);

// In 8 bits, truncated as ComfyUI does it.
inline int levelOf(float value) { return static_cast<int>(std::clamp(value * 255, 0.0F, 255.0F)); }

// How many numbers lie from one item along `dimension` to the next.
std::int64_t strideOf(const Shape& shape, int dimension);

Tensor filled(const Shape& shape, float value);

// Shares 0 to `count` out among the threads. `cost` is about how many numbers each one touches.
void inParallel(std::int64_t count, std::int64_t cost,
                const std::function<void(std::int64_t index)>& body);

// Counts memory of a loop's own, which is in no tensor, against the budget while this is held.
Tensor scratchCharge(std::int64_t bytes);

template <typename Function>
Tensor mapped(const Tensor& x, const Function& function) {
  return computed(x.shape(), {x}, [&](Results out, const std::vector<Values>& in) {
    std::transform(in[0].begin(), in[0].end(), out.begin(), function);
  });
}

// `b` has the shape of `a`, or is one item that stands for the whole batch.
template <typename Function>
Tensor mapped(const Tensor& a, const Tensor& b, const Function& function) {
  return computed(a.shape(), {a, b}, [&](Results out, const std::vector<Values>& in) {
    for (std::size_t at = 0; at < out.size(); at += in[1].size()) {
      const Values part = in[0].subspan(at, in[1].size());
      std::transform(part.begin(), part.end(), in[1].begin(), out.subspan(at).begin(), function);
    }
  });
}

}  // namespace gesso::ops
