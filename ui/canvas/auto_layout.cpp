#include "ui/canvas/auto_layout.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/graph/traversal.h"
#include "engine/graph/validate.h"
#include "ui/canvas/problem_card.h"

namespace gesso::ui {
namespace {

constexpr double columnPitch = 294;
constexpr double rowGap = 44;
// Whether a model is missing is known only after the disk is read. This holds what is said then.
constexpr double modelProblemHeight = 160;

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

// The height of each node with its problems and the gap below.
std::map<NodeId, double> heightsOf(const Graph& graph, const NodeCatalogue& catalogue) {
  std::map<NodeId, std::vector<Problem>> problems;
  for (const Problem& problem : validate(graph, catalogue)) {
    problems[problem.node].push_back(problem);
  }
  std::map<NodeId, double> heights;
  for (const auto& [id, node] : graph.nodes) {
    const NodeShape shape = shapeOf(node, catalogue.find(node.type));
    const bool loadsModel = std::ranges::any_of(shape.rows, [](const Row& row) {
      return row.kind == RowKind::Value && row.input->kind == InputKind::ModelName;
    });
    heights[id] = shape.size.height() + problemCardOf(problems[id], shape, 0).rect.bottom() +
                  (loadsModel ? modelProblemHeight : 0) + rowGap;
  }
  return heights;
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

  const std::map<NodeId, double> nodeHeights = heightsOf(graph, catalogue);
  QRectF taken;
  for (const auto& [id, place] : placed) taken |= QRectF(place.x, place.y, 1, nodeHeights.at(id));

  const std::map<NodeId, int> distances = distancesToEnd(graph, traverse(graph).order);
  std::map<int, std::vector<NodeId>, std::greater<>> columns;
  std::map<int, double> heights;
  double tallest = 0;
  for (const auto& [id, node] : graph.nodes) {
    if (placed.contains(id)) continue;
    const int distance = distances.at(id);
    columns[distance].push_back(id);
    tallest = std::max(tallest, heights[distance] += nodeHeights.at(id));
  }
  double x = taken.left();
  for (const auto& [distance, ids] : columns) {
    double y = taken.bottom() + std::round((tallest - heights[distance]) / 2);
    for (const NodeId& id : ids) {
      placed[id] = {x, y};
      y += nodeHeights.at(id);
    }
    x += columnPitch;
  }
}

}  // namespace gesso::ui
