#include "ui/canvas/auto_layout.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/graph/traversal.h"
#include "ui/canvas/node_shape.h"

namespace gesso::ui {
namespace {

constexpr double columnPitch = 294;
constexpr double rowGap = 44;

// The most links from each node to a final one, so that a node stands just before its first reader.
std::map<NodeId, int> distancesToEnd(const Graph& graph, const std::vector<NodeId>& order) {
  std::map<NodeId, int> distances;
  for (const NodeId& id : std::views::reverse(order)) {
    const int distance = distances[id];
    for (const auto& [name, binding] : graph.nodes.at(id).inputs) {
      const auto* link = std::get_if<Link>(&binding);
      if (link == nullptr || graph.find(link->node) == nullptr) continue;
      distances[link->node] = std::max(distances[link->node], distance + 1);
    }
  }
  return distances;
}

}  // namespace

void placeNodes(Graph& graph, const NodeCatalogue& catalogue) {
  auto& placed = graph.layout.nodes;
  std::erase_if(placed, [&](const auto& entry) {
    const auto& [id, place] = entry;
    return graph.find(id) == nullptr ||
           std::max(std::abs(place.x), std::abs(place.y)) > canvasReach;
  });
  if (placed.size() == graph.nodes.size()) return;

  const auto heightOf = [&](const NodeId& id) {
    const Node& node = graph.nodes.at(id);
    return shapeOf(node, catalogue.find(node.type)).size.height() + rowGap;
  };
  QRectF taken;
  for (const auto& [id, place] : placed) taken |= QRectF(place.x, place.y, 1, heightOf(id));

  const std::map<NodeId, int> distances = distancesToEnd(graph, traverse(graph).order);
  std::map<int, std::vector<NodeId>, std::greater<>> columns;
  std::map<int, double> heights;
  double tallest = 0;
  for (const auto& [id, node] : graph.nodes) {
    if (placed.contains(id)) continue;
    const int distance = distances.at(id);
    columns[distance].push_back(id);
    tallest = std::max(tallest, heights[distance] += heightOf(id));
  }
  double x = taken.left();
  for (const auto& [distance, ids] : columns) {
    double y = taken.bottom() + std::round((tallest - heights[distance]) / 2);
    for (const NodeId& id : ids) {
      placed[id] = {x, y};
      y += heightOf(id);
    }
    x += columnPitch;
  }
}

}  // namespace gesso::ui
