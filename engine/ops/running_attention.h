#pragma once

#include "engine/ops/tensor.h"

namespace gesso::ops {

// softmax(q kᵀ / √d) v for one head, whose keys and values come some at a time. Each query keeps
// its highest score so far, and rescales its sums when that rises (the online softmax). All are
// [batch, tokens, d], and the arithmetic is in fp32.
class RunningAttention {
 public:
  explicit RunningAttention(const Tensor& query);

  // Holds a score for each query and each of these keys meanwhile.
  void add(const Tensor& key, const Tensor& value);
  // In the queries' type.
  Tensor result() const;

 private:
  DType dtype_;
  Tensor query_;
  Tensor highest_;
  Tensor totalWeight_;
  Tensor weightedValues_;
};

}  // namespace gesso::ops
