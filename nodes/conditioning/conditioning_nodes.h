#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

inline std::vector<NodeType> conditioningNodes() { return {}; }

}  // namespace gesso::nodes
