#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType kSampler();

inline std::vector<NodeType> samplingNodes() { return {kSampler()}; }

}  // namespace gesso::nodes
