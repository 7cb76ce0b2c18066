#pragma once

#include "engine/node_api/node_type.h"

// Nodes that say where in a picture things are to go.
namespace gesso::nodes {

NodeType createBoundingBoxes();
NodeType flux3LayoutPrompt();

inline void addLayoutNodes(NodeRegistry& registry) {
  registry.add("conditioning", {createBoundingBoxes(), flux3LayoutPrompt()});
}

}  // namespace gesso::nodes
