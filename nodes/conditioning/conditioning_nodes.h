#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType clipTextEncode();

inline std::vector<NodeType> conditioningNodes() { return {clipTextEncode()}; }

}  // namespace gesso::nodes
