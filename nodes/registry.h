#pragma once

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeRegistry builtinRegistry();

}  // namespace gesso::nodes
