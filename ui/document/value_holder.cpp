#include "ui/document/value_holder.h"

#include <algorithm>

#include "engine/graph/wiring_nodes.h"
#include "ui/document/document.h"

namespace gesso::ui {

std::string exposedName(const Graph& graph, const InputRef& input) {
  for (const auto& [name, parameter] : graph.parameters) {
    if (std::ranges::find(parameter.targets, input) != parameter.targets.end()) return name;
  }
  return {};
}

NodeId nodeThatShows(const Graph& root, const InputRef& flatInput) {
  NodePath path = findFlat(root, flatInput.node).path;
  for (std::string name = flatInput.input; path.size() > 1; path.pop_back()) {
    name = exposedName(graphAt(root, std::span(path).first(path.size() - 1)), {path.back(), name});
    if (name.empty()) break;
  }
  return flatId(path);
}

std::optional<Value> valueAt(const Graph& root, const PlacedInput& holder) {
  const auto& inputs = graphAt(root, holder.trail).nodes.at(holder.input.node).inputs;
  const auto held = inputs.find(holder.input.input);
  return held != inputs.end() ? std::optional(std::get<Value>(held->second)) : std::nullopt;
}

std::string subgraphAt(const Graph& root, const PlacedInput& holder) {
  return holder.trail.empty() ? "" : graphAt(root, holder.trail).title;
}

std::optional<PlacedInput> holderOfValue(const Graph& root, const InputRef& flatInput) {
  NodePath trail = findFlat(root, flatInput.node).path;
  if (trail.empty()) return std::nullopt;
  InputRef input{trail.back(), flatInput.input};
  trail.pop_back();
  constexpr int mostHops = 256;  // A file may have a loop of reroutes.
  for (int hop = 0; hop < mostHops; ++hop) {
    const Graph& graph = graphAt(root, trail);
    if (const std::string name = trail.empty() ? "" : exposedName(graph, input); !name.empty()) {
      input = {trail.back(), name};
      trail.pop_back();
      continue;
    }
    const Link* link = graph.nodes.at(input.node).link(input.input);
    if (link == nullptr) return PlacedInput{trail, input};
    const Node* source = graph.find(link->node);
    if (source == nullptr || (source->type != rerouteType && !isPrimitive(source->type))) break;
    input = {link->node, valueInput};
  }
  return std::nullopt;
}

}  // namespace gesso::ui
