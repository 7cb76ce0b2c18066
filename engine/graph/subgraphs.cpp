#include "engine/graph/subgraphs.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "engine/core/format.h"
#include "engine/core/text.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/imported.h"
#include "engine/graph/wiring_nodes.h"

namespace gesso {
namespace {

constexpr std::string_view typePrefix = "subgraph:";

// A match group of a node inside is one of the subgraph too, under a name that no other has.
std::string exposedGroup(const NodeId& id, const std::string& group) {
  return group.empty() ? group : id + ":" + group;
}

// An input of a node inside, without what it needs of that node's other inputs.
InputSpec standingAlone(const Graph& body, const NodeCatalogue& catalogue, const NodeId& id,
                        const InputSpec& inner) {
  const Node& node = body.nodes.at(id);
  InputSpec input = inner;
  input.initial = node.value(inner);
  input.choices = choicesOf(*catalogue.find(node.type), inner, node);
  if (!inner.matchGroup.empty()) input.type = matchedType(body, catalogue, node, inner.matchGroup);
  input.matchGroup = input.type == anyType ? exposedGroup(id, inner.matchGroup) : "";
  if (input.kind == InputKind::Socket && !inner.shownFor.empty()) input.optional = true;
  input.isLazy = false;
  input.growingGroup = input.shownFor = input.choicesFrom = "";
  return input;
}

// As the target that says most about it: a value, else a socket of one type, else any socket.
InputSpec exposedInput(const Graph& body, const NodeCatalogue& catalogue, const std::string& name,
                       const Parameter& parameter) {
  const auto detail = [](const InputSpec& input) {
    if (input.kind != InputKind::Socket) return 3;
    if (input.type == anyType) return 0;
    return takesSeveralTypes(input.type) ? 1 : 2;
  };
  std::optional<InputSpec> best;
  for (const InputRef& target : parameter.targets) {
    const Node* node = body.find(target.node);
    const NodeSpec* spec = node != nullptr ? catalogue.find(node->type) : nullptr;
    const InputSpec* inner = spec != nullptr ? inputOf(*spec, target.input, *node) : nullptr;
    if (inner == nullptr) continue;
    InputSpec candidate = standingAlone(body, catalogue, target.node, *inner);
    if (!best || detail(candidate) > detail(*best)) best = std::move(candidate);
  }
  InputSpec input = best.value_or(InputSpec{.type = anyType});
  input.name = name;
  if (input.type == anyType) input.type = keptSocket(parameter).type;
  return input;
}

OutputSpec exposedOutput(const Graph& body, const NodeCatalogue& catalogue, const Outlet& outlet) {
  OutputSpec output;
  const Node* node = body.find(outlet.source.node);
  const NodeSpec* spec = node != nullptr ? catalogue.find(node->type) : nullptr;
  if (spec != nullptr && outlet.source.output >= 0 &&
      outlet.source.output < std::ssize(spec->outputs))
    output = spec->outputs[outlet.source.output];
  output.name = outlet.name;
  output.tooltip.clear();
  output.type = carriedType(body, catalogue, outlet.source);
  output.matchGroup =
      output.type == anyType ? exposedGroup(outlet.source.node, output.matchGroup) : "";
  return output;
}

// As ComfyUI had them; else as the nodes inside have them, which puts a prompt before its negative.
std::vector<std::string> exposedInOrder(const Graph& body, const NodeCatalogue& catalogue) {
  std::multimap<std::tuple<std::size_t, std::size_t, NodeId, std::ptrdiff_t>, std::string> ordered;
  for (const auto& [name, parameter] : body.parameters) {
    const InputRef first = parameter.targets.empty() ? InputRef() : parameter.targets.front();
    const Node* node = body.find(first.node);
    const NodeSpec* spec = node != nullptr ? catalogue.find(node->type) : nullptr;
    const InputSpec* input = spec != nullptr ? spec->input(first.input) : nullptr;
    ordered.emplace(
        std::tuple(static_cast<std::size_t>(keptSocket(parameter).order), first.node.size(),
                   first.node, input != nullptr ? input - spec->inputs.data() : 0),
        name);
  }
  const auto names = std::views::values(ordered);
  return {names.begin(), names.end()};
}

// Declares those that `body` uses first, since its sockets are theirs.
void declare(const Graph& root, const Graph& body, NodeCatalogue& catalogue,
             std::set<const Graph*>& begun, int depth) {
  if (depth > deepestSubgraph || !begun.insert(&body).second) return;
  for (const auto& [id, node] : body.nodes) {
    if (const Graph* inner = subgraphOf(root, node))
      declare(root, *inner, catalogue, begun, depth + 1);
  }
  NodeSpec spec{.id = subgraphType(body.title),
                .title = body.title,
                .category = subgraphCategory,
                .summary = formatted("A subgraph of {} nodes.", body.nodes.size())};
  for (const std::string& name : exposedInOrder(body, catalogue))
    spec.inputs.push_back(exposedInput(body, catalogue, name, body.parameters.at(name)));
  for (const Outlet& outlet : body.outlets)
    spec.outputs.push_back(exposedOutput(body, catalogue, outlet));
  catalogue.add(std::move(spec));
}

}  // namespace

std::string subgraphType(std::string_view title) { return std::string(typePrefix).append(title); }

const Graph* subgraphOf(const Graph& root, const Node& node) {
  if (!node.type.starts_with(typePrefix)) return nullptr;
  return root.subgraph(std::string_view(node.type).substr(typePrefix.size()));
}

NodeCatalogue catalogueFor(const Graph& root, const NodeCatalogue& catalogue) {
  NodeCatalogue whole;
  for (const NodeSpec& spec : catalogue.specs()) {
    if (!spec.id.starts_with(typePrefix)) whole.add(spec);
  }
  for (const NodeSpec& spec : wiringNodes()) {
    if (whole.find(spec.id) == nullptr) whole.add(spec);
  }
  std::set<const Graph*> begun;
  for (const Graph& body : root.subgraphs) declare(root, body, whole, begun, 0);
  return whole;
}

NodeId flatId(std::span<const NodeId> path) { return join(path, ":"); }

FoundNode findFlat(const Graph& root, std::string_view id) {
  FoundNode found;
  const Graph* body = &root;
  // An id may have colons of its own, so a colon splits it only where a subgraph is.
  for (std::size_t from = 0; (found.node = body->find(NodeId(id))) == nullptr;) {
    const std::size_t colon = id.find(':', from);
    if (colon == std::string_view::npos) return {};
    const Node* outer = body->find(NodeId(id.substr(0, colon)));
    const Graph* inner = outer != nullptr ? subgraphOf(root, *outer) : nullptr;
    from = inner == nullptr ? colon + 1 : 0;
    if (inner == nullptr) continue;
    found.path.emplace_back(id.substr(0, colon));
    id.remove_prefix(colon + 1);
    body = inner;
  }
  found.path.emplace_back(id);
  return found;
}

}  // namespace gesso
