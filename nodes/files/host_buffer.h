#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/ops/dry_run.h"
#include "engine/ops/host_allocator.h"
#include "engine/ops/tensor.h"

namespace gesso::nodes {

// A tensor that `fill` writes as a span of `Sample`, counted against the budget. A dry run gets its
// shape, and reads nothing.
template <typename Sample, typename Fill>
Tensor filledTensor(const Shape& shape, DType dtype, const Fill& fill) {
  struct Buffer {
    explicit Buffer(std::uint64_t bytes) : charge(bytes), samples(bytes / sizeof(Sample)) {}
    ops::HostCharge charge;
    std::vector<Sample> samples;
  };
  if (DryRun::isActive()) return ops::zeros(shape, dtype);
  std::uint64_t bytes = elementBytes(dtype);
  for (const std::int64_t size : shape) bytes *= size;
  const auto buffer = std::make_shared<Buffer>(bytes);
  fill(std::span<Sample>(buffer->samples));
  return ops::overMemory(buffer->samples.data(), shape, dtype, buffer);
}

}  // namespace gesso::nodes
