#pragma once

#include <vector>

#include "engine/planning/replay.h"

namespace gesso {

// `wanted`, with as few more weights streamed as lets the node fit `budgetBytes`. They are spread
// evenly over its work, so that each can arrive while those before it are computed with.
std::vector<Stay> streamedToFit(const NodeTrace& trace, std::vector<Stay> wanted,
                                const Target& target, std::uint64_t budgetBytes);

}  // namespace gesso
