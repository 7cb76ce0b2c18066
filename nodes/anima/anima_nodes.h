#pragma once

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

void addAnimaNodes(NodeRegistry& registry);

}  // namespace gesso::nodes
