#pragma once

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

void addQwenImage21Nodes(NodeRegistry& registry);

}  // namespace gesso::nodes
