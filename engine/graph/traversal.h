#pragma once

#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace gesso {

struct Cycle {
  InputRef closedBy;           // Removing this input's link breaks it.
  std::vector<NodeId> sample;  // Its first few nodes, in the direction that data flows.
  std::size_t length = 0;
};

struct Traversal {
  std::vector<NodeId> order;  // Every node after those it reads from, cycles aside.
  std::vector<Cycle> cycles;
};

// Visits `roots` and all that feeds them.
Traversal traverse(const Graph& graph, std::span<const NodeId> roots);

// Visits the whole graph.
Traversal traverse(const Graph& graph);

std::vector<NodeId> outputNodes(const Graph& graph, const NodeCatalogue& catalogue);

// Those, and the unknown nodes that seem to save the result if no known one does. The user expects
// these to run, so what they need or lack counts. Empty if there is no known output.
std::vector<NodeId> expectedOutputs(const Graph& graph, const NodeCatalogue& catalogue);

}  // namespace gesso
