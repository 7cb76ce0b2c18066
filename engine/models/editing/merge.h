#pragma once

#include <functional>

#include "engine/models/editing/edited_weights.h"

namespace gesso {

struct MergeFactors {
  double first = 1;
  double second = 0;
};

// By a tensor's name within its network, such as "input_blocks.1.0.in_layers.2.weight".
using MergeRule = std::function<MergeFactors(const std::string& name)>;

// Makes each tensor of `first` a weighted sum with its namesake in `second`. Gives a warning if
// some could not be merged, and throws an Error if the two are of different families.
std::optional<std::string> mergeWeights(EditedWeights& first, const EditedWeights& second,
                                        const MergeRule& rule);

}  // namespace gesso
