#pragma once

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

// FLUX.2's blank latent and its schedule.
void addFlux2Nodes(NodeRegistry& registry);

}  // namespace gesso::nodes
