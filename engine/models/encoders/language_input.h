#pragma once

#include <vector>

#include "engine/models/encoders/token_rows.h"
#include "engine/models/layers/rotation.h"

namespace gesso {

// Vectors that take the place of a run of tokens, as a picture's do. They are on any device.
struct SplicedVectors {
  std::int64_t length() const { return vectors.size(0); }

  std::int64_t start = 0;
  Tensor vectors;  // [tokens, width]
  // Meng et al., 2024: the nth is added to those tokens after the nth layer. Each is as `vectors`.
  std::vector<Tensor> deepStack;
};

// All that a language model reads. Pictures and positions are the same for each of the rows.
struct LanguageInput {
  TokenRows rows;
  WeightGroup embeddings;                // Negative ids stand for their rows.
  std::vector<SplicedVectors> pictures;  // In order. The ids beneath them may be any known token's.
  // Each token's time, row and column, for a model with several rotary axes. None means 0, 1, 2…
  std::vector<TokenPosition> positions;
};

}  // namespace gesso
