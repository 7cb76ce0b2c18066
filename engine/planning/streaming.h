#pragma once

#include <functional>
#include <vector>

#include "engine/planning/replay.h"

namespace gesso {

// `wanted`, with as few more weights streamed as `fits` takes, out of those that `leanest` streams.
// They are spread evenly over the node's work, so that each can arrive while those before it are
// computed with.
std::vector<Stay> streamedToFit(const NodeTrace& trace, const std::vector<Stay>& wanted,
                                const std::vector<Stay>& leanest, const Rates& rates,
                                const std::function<bool(const std::vector<Stay>&)>& fits);

}  // namespace gesso
