#pragma once

#include "engine/ops/tensor.h"

namespace gesso {

enum class Mask : std::uint8_t { None, Causal };

namespace ops {

// softmax(q kᵀ / √d) v for each head, without ever holding the scores whole.
// All are [batch, tokens, heads · d], and may be slices of a wider tensor.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t heads,
                 Mask mask = Mask::None);

// softmax(q kᵀ + bias) v, with the scores held whole: for prompts. The bias broadcasts to [batch,
// heads, queries, keys].
Tensor biasedAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                       std::int64_t heads, const Tensor& bias);

// Su et al., 2021: each pair of a head's numbers is turned by an angle that depends on the token.
struct Rotation {
  Tensor cosines;  // [tokens, 1, d / 2], in fp32.
  Tensor sines;
  bool pairsNeighbours =
      true;  // Otherwise a number in the head's first half with one in its second.
};
Tensor rotate(const Tensor& x, const Rotation& rotation);

}  // namespace ops
}  // namespace gesso
