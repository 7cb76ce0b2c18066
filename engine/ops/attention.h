#pragma once

#include "engine/ops/tensor.h"

namespace gesso {

enum class Mask : std::uint8_t { None, Causal };

namespace ops {

// softmax(q kᵀ / √d) v for each head, without ever holding the scores whole.
// All are [batch, tokens, heads · d], and may be slices of a wider tensor.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t heads,
                 Mask mask = Mask::None);

}  // namespace ops
}  // namespace gesso
