#pragma once

#include "engine/node_api/node_type.h"

// Nodes that show a model pictures to draw on.
namespace gesso::nodes {

NodeType referenceMultiLatent();
NodeType fluxKvCache();
NodeType usoStyleReference();

inline void addReferenceNodes(NodeRegistry& registry) {
  registry.add("conditioning", {referenceMultiLatent()});
  registry.add("sampling", {fluxKvCache(), usoStyleReference()});
}

}  // namespace gesso::nodes
