#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType emptyLatentImage();
NodeType vaeDecode();
NodeType vaeEncode();

inline std::vector<NodeType> latentNodes() {
  return {emptyLatentImage(), vaeDecode(), vaeEncode()};
}

}  // namespace gesso::nodes
