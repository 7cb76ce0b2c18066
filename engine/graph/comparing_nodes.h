#pragma once

#include <algorithm>

#include "engine/graph/node_spec.h"

namespace gesso {

// A node that only shows two batches. Its even results are from the first, and its odd ones from
// the second.
inline bool comparesPictures(const NodeSpec* spec) {
  return spec != nullptr && spec->isOutput && spec->outputs.empty() &&
         std::ranges::count(spec->inputs, "IMAGE", &InputSpec::type) == 2;
}

}  // namespace gesso
