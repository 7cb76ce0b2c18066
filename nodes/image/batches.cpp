#include "nodes/image/batches.h"

#include <algorithm>
#include <optional>

#include "engine/ops/arranging.h"

namespace gesso::nodes {

void requireSize(std::int64_t batch, std::int64_t height, std::int64_t width) {
  if (std::min(height, width) < 1 || std::max(height, width) > longestSide) {
    throw badInput("The result would be {}×{}. Choose sizes that keep each side from 1 to {}.",
                   width, height, longestSide);
  }
  if (batch > largestBatch) {
    throw badInput("The result would be a batch of {}, and the limit is {}. Use fewer pictures.",
                   batch, largestBatch);
  }
}

Tensor eachPicture(RunContext& run, const Tensor& batch,
                   const std::function<Tensor(const Tensor&)>& work) {
  std::optional<ops::Assembly> results;
  run.repeat(batch.size(0), [&](std::int64_t index) {
    run.throwIfCancelled();
    const Tensor one = work(ops::slice(batch, 0, index, 1));
    Shape shape = one.shape();
    shape.front() = batch.size(0);
    if (!results) results.emplace(shape);
    results->add(one, {index});
  });
  return results->whole();
}

std::int64_t placeInBatch(std::int64_t index, std::int64_t batch) {
  return std::clamp<std::int64_t>(index < 0 ? index + batch : index, 0, batch - 1);
}

Tensor part(const Tensor& x, int dimension, std::int64_t start, std::int64_t length) {
  length = std::min(length, x.size(dimension) - start);
  return length == x.size(dimension) ? x : ops::copy(ops::slice(x, dimension, start, length));
}

Tensor withChannels(const Tensor& pixels, std::int64_t channels) {
  if (pixels.size(3) >= channels) return part(pixels, 3, 0, channels);
  return ops::padded(pixels, {pixels.size(0), pixels.size(1), pixels.size(2), channels}, {}, 1);
}

Tensor withAlphaOf(const Tensor& original, const Tensor& pixels) {
  if (original.size(3) < 4) return pixels;
  return ops::pasted(pixels, ops::slice(original, 3, 3, 1), {0, 0, 0, 3});
}

}  // namespace gesso::nodes
