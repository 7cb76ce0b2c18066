#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

// UNETLoader, CLIPLoader and DualCLIPLoader.
std::vector<NodeType> partLoaderNodes();

}  // namespace gesso::nodes
