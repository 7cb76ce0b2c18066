#include "engine/ops/running_attention.h"

#include <cmath>
#include <limits>

#include "engine/ops/arithmetic.h"
#include "engine/ops/native.h"
#include "engine/ops/reduction.h"

namespace gesso::ops {

RunningAttention::RunningAttention(const Tensor& query)
    : dtype_(query.dtype()),
      query_(convert(query, DType::Float32) / std::sqrt(static_cast<double>(query.size(2)))),
      totalWeight_(zeros({query.size(0), query.size(1), 1}, DType::Float32, query.device())),
      weightedValues_(zeros(query.shape(), DType::Float32, query.device())) {
  highest_ = totalWeight_ + std::numeric_limits<float>::lowest();
}

void RunningAttention::add(const Tensor& key, const Tensor& value) {
  const Tensor keys = convert(key, DType::Float32);
  const Tensor values = convert(value, DType::Float32);
  const Tensor weights = wrap(unwrap(query_).bmm(unwrap(keys).transpose(1, 2)));
  const auto bytes = static_cast<double>(weights.bytes());
  // Work in place allocates nothing, so a dry run is told of it.
  noteWork({.matrixFlops = 4 * bytes / sizeof(float) * static_cast<double>(key.size(2)),
            .bytes = 6 * bytes + 4 * static_cast<double>(weightedValues_.bytes())});
  const Tensor highest = largest(weights, {2});
  const bool hasData = !unwrap(weights).is_meta();
  if (hasData) {
    unwrap(highest).clamp_min_(unwrap(highest_));
    unwrap(weights).sub_(unwrap(highest)).exp_();
  }
  const Tensor totalWeight = sum(weights, {2});
  if (hasData) {
    const at::Tensor rescale = unwrap(highest_).sub_(unwrap(highest)).exp_();
    unwrap(totalWeight_).mul_(rescale).add_(unwrap(totalWeight));
    unwrap(weightedValues_).mul_(rescale).baddbmm_(unwrap(weights), unwrap(values));
  }
  highest_ = highest;
}

Tensor RunningAttention::result() const { return convert(weightedValues_ / totalWeight_, dtype_); }

}  // namespace gesso::ops
