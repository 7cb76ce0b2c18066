#pragma once

#include "engine/ops/tensor.h"

namespace gesso::ops {

// Attention for one token, which sees every key. `query` is [1, 1, heads · d]. The keys and values
// are [1, tokens, shared heads · d], and neighbouring heads share each. Unlike attention(), it
// reads them once and where they lie, which is all that so little arithmetic has to wait for.
Tensor attentionOfOneToken(const Tensor& query, const Tensor& keys, const Tensor& values,
                           std::int64_t headWidth, double scale);

}  // namespace gesso::ops
