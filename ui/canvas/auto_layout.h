#pragma once

#include "engine/graph/graph.h"

namespace gesso::ui {

// Leaves exactly one placement for each node. Nodes that have none, or one beyond the canvas, go
// below the others, in columns that follow the flow of data, with room for their problems.
void placeNodes(Graph& graph, const NodeCatalogue& catalogue);

// How far the canvas reaches from its origin.
inline constexpr double canvasReach = 4e6;

}  // namespace gesso::ui
