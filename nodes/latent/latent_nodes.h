#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType emptyLatentImage();
NodeType vaeDecode();

inline std::vector<NodeType> latentNodes() { return {emptyLatentImage(), vaeDecode()}; }

}  // namespace gesso::nodes
