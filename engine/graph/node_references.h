#pragma once

#include "engine/graph/graph.h"

namespace gesso {

// Fills in each %NODE.input% in the names under which `flat` saves files, as ComfyUI's editor does.
// NODE is a type, else a title, of a node of `whole`, which also has those that flattening dropped.
void fillNodeReferences(Graph& flat, const Graph& whole, const NodeCatalogue& catalogue);

}  // namespace gesso
