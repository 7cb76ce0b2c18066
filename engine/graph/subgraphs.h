#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"

namespace gesso {

inline constexpr int deepestSubgraph = 32;
inline constexpr std::size_t mostSubgraphs = 1000;
inline constexpr const char* subgraphCategory = "subgraphs";

// The type of a node that stands for the subgraph with this title.
std::string subgraphType(std::string_view title);
// Nothing unless `node` stands for one of `root`'s subgraphs.
const Graph* subgraphOf(const Graph& root, const Node& node);

// `catalogue`, with the wiring nodes and a declaration for each of `root`'s subgraphs.
NodeCatalogue catalogueFor(const Graph& root, const NodeCatalogue& catalogue);

// The ids from the root down to a node: {"5", "3"} for node 3 of the subgraph that node 5 stands
// for. A run calls that node "5:3".
using NodePath = std::vector<NodeId>;
NodeId flatId(std::span<const NodeId> path);

struct FoundNode {
  const Node* node = nullptr;
  NodePath path;
};
FoundNode findFlat(const Graph& root, std::string_view id);

}  // namespace gesso
