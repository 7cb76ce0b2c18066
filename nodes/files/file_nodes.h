#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType loadImage();
NodeType saveImage();
NodeType previewImage();

inline std::vector<NodeType> fileNodes() { return {loadImage(), saveImage(), previewImage()}; }

}  // namespace gesso::nodes
