#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType checkpointLoaderSimple();
NodeType diffusersLoader();

inline std::vector<NodeType> loaderNodes() { return {checkpointLoaderSimple(), diffusersLoader()}; }

}  // namespace gesso::nodes
