#pragma once

#include <vector>

#include "engine/ops/tensor.h"

namespace gesso {

// What one layer remembers of the tokens that it has read. It is changed in place, so that every
// step of writing takes the same memory.
struct LayerCache {
  // Of attention: [1, capacity, shared heads · d], on the host if the plan says so.
  Tensor keys;
  Tensor values;
  // Of linear attention: its convolution's last inputs, and its state. Neither grows.
  Tensor recentInputs;
  Tensor state;
};

struct LanguageCache {
  std::int64_t capacity = 0;  // In tokens.
  std::int64_t length = 0;
  std::int64_t nextPosition = 0;  // Less than `length` after a picture.
  std::vector<LayerCache> layers;
};

}  // namespace gesso
