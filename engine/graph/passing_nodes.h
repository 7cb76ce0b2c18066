#pragma once

#include <algorithm>
#include <array>

#include "engine/graph/node_spec.h"

namespace gesso {

// A saver or a preview has an output that repeats its first input. Flattening routes links past it,
// so the engine never asks for that output. Null for any other node.
inline const InputSpec* passedInput(const NodeSpec* spec) {
  constexpr auto types =
      std::to_array<std::string_view>({"MaskPreview", "PreviewImage", "SaveAnimatedPNG",
                                       "SaveAnimatedWEBP", "SaveImage", "SaveLatent", "SaveVideo"});
  const bool passes = spec != nullptr && spec->isOutput && !spec->outputs.empty() &&
                      std::ranges::find(types, spec->id) != types.end();
  return passes ? &spec->inputs.front() : nullptr;
}

}  // namespace gesso
