#include "engine/graph/graph.h"

#include <algorithm>
#include <charconv>

#include "engine/core/format.h"
#include "engine/core/text.h"
#include "engine/graph/subgraphs.h"

namespace gesso {

const Link* Node::link(const std::string& input) const {
  const auto found = inputs.find(input);
  return found == inputs.end() ? nullptr : std::get_if<Link>(&found->second);
}

const Value& Node::value(const InputSpec& input) const {
  const auto found = inputs.find(input.name);
  const Value* stored = found == inputs.end() ? nullptr : std::get_if<Value>(&found->second);
  return stored != nullptr ? *stored : input.initial;
}

const Node* Graph::find(const NodeId& id) const {
  const auto found = nodes.find(id);
  return found == nodes.end() ? nullptr : &found->second;
}

const Graph* Graph::subgraph(std::string_view name) const {
  const auto found = std::ranges::find(subgraphs, name, &Graph::title);
  return found == subgraphs.end() ? nullptr : &*found;
}

Graph* Graph::subgraph(std::string_view name) {
  const auto found = std::ranges::find(subgraphs, name, &Graph::title);
  return found == subgraphs.end() ? nullptr : &*found;
}

NodeId Graph::unusedId() const {
  std::uint64_t next = 1;
  for (const auto& [id, node] : nodes) {
    std::uint32_t number = 0;
    std::from_chars(id.data(), id.data() + id.size(), number);
    if (number >= next) next = std::uint64_t{number} + 1;
  }
  while (nodes.contains(std::to_string(next))) ++next;
  return std::to_string(next);
}

Node freshNode(const NodeSpec& spec) {
  Node node{.type = spec.id};
  for (const InputSpec& input : spec.inputs) {
    // A name that several choices declare follows the default of the one that is chosen.
    if (input.kind != InputKind::Socket && input.growingGroup.empty() &&
        std::ranges::count(spec.inputs, input.name, &InputSpec::name) == 1)
      node.inputs.emplace(input.name, input.initial);
  }
  return node;
}

std::string describeNode(const Graph& graph, const NodeId& id) {
  const Node* node = findFlat(graph, id).node;
  if (node == nullptr) return formatted("node {}", id);
  if (node->title.empty() || node->title == node->type) {
    return formatted("node {} ({})", id, node->type);
  }
  return formatted("node {} {} ({})", id, inQuotes(node->title), node->type);
}

}  // namespace gesso
