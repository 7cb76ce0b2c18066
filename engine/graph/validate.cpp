#include "engine/graph/validate.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/graph/coerce.h"
#include "engine/graph/traversal.h"

namespace gesso {
namespace {

std::optional<std::string> typeRefusal(const Graph& graph, const NodeCatalogue& catalogue,
                                       const Link& link, const InputSpec& input) {
  const Node* source = graph.find(link.node);
  if (source == nullptr) {
    return formatted("It is linked to node {}, which is not in the graph. Connect a {} output.",
                     link.node, input.type);
  }
  const NodeSpec* spec = catalogue.find(source->type);
  if (spec == nullptr) return std::nullopt;  // Reported on the unknown node itself.
  if (link.output < 0 || std::cmp_greater_equal(link.output, spec->outputs.size())) {
    return formatted(
        "It is linked to output {} of {}, which has {}, counted from 0. Connect a {} output.",
        link.output, describeNode(graph, link.node), spec->outputs.size(), input.type);
  }
  const std::string& type = spec->outputs[link.output].type;
  if (type == input.type) return std::nullopt;
  return formatted("This input takes {}, but {} gives {}. Connect a {} output instead.", input.type,
                   describeNode(graph, link.node), type, input.type);
}

std::optional<std::string> inputFault(const Graph& graph, const NodeCatalogue& catalogue,
                                      const Node& node, const InputSpec& input) {
  if (const Link* link = node.link(input.name)) return typeRefusal(graph, catalogue, *link, input);
  if (input.kind == InputKind::Socket && !node.inputs.contains(input.name)) {
    return formatted("Nothing is connected. Connect a {} output to it.", input.type);
  }
  try {
    coerce(input, node.value(input));
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

void checkNode(const Graph& graph, const NodeCatalogue& catalogue, const NodeId& id,
               const Node& node, std::vector<Problem>& problems) {
  const NodeSpec* spec = catalogue.find(node.type);
  if (spec == nullptr) {
    problems.push_back(
        {.node = id,
         .message = formatted("Gesso has no node of type {}.{} Replace or remove it; "
                              "`gesso nodes` lists the types.",
                              inQuotes(node.type), didYouMean(node.type, catalogue.ids()))});
    return;
  }
  for (const InputSpec& input : spec->inputs) {
    if (auto fault = inputFault(graph, catalogue, node, input)) {
      problems.push_back({.node = id, .input = input.name, .message = std::move(*fault)});
    }
  }
  for (const auto& [name, binding] : node.inputs) {
    if (spec->input(name) != nullptr) continue;
    problems.push_back({.severity = Severity::Warning,
                        .node = id,
                        .input = name,
                        .message = formatted("{} has no such input, so it is ignored.{}", spec->id,
                                             didYouMean(name, spec->inputNames()))});
  }
}

Problem cycleProblem(const Cycle& cycle) {
  return {
      .node = cycle.closedBy.node,
      .input = cycle.closedBy.input,
      .message = formatted("This link closes a cycle ({}{} → {}). Remove one of its links.",
                           join(cycle.sample, " → "),
                           cycle.length > cycle.sample.size() ? " → …" : "", cycle.sample.front())};
}

void checkParameters(const Graph& graph, std::vector<Problem>& problems) {
  for (const auto& [name, parameter] : graph.parameters) {
    for (const InputRef& target : parameter.targets) {
      if (graph.find(target.node) != nullptr) continue;
      problems.push_back({.severity = Severity::Warning,
                          .message = formatted("The parameter {} sets node {}, which is not in the "
                                               "graph. Remove that target.",
                                               inQuotes(name), target.node)});
    }
  }
}

}  // namespace

std::vector<Problem> validate(const Graph& graph, const NodeCatalogue& catalogue,
                              std::span<const NodeId> targets) {
  std::vector<Problem> problems;
  for (const auto& [id, node] : graph.nodes) checkNode(graph, catalogue, id, node, problems);
  for (const Cycle& cycle : traverse(graph).cycles) problems.push_back(cycleProblem(cycle));
  checkParameters(graph, problems);
  excuseUnneededNodes(problems, graph, catalogue, targets);
  if (targets.empty() && outputNodes(graph, catalogue).empty()) {
    problems.push_back(
        {.message = "The graph has no output. Add a SaveImage or PreviewImage node."});
  }
  for (const NodeId& target : targets) {
    if (graph.find(target) != nullptr) continue;
    problems.push_back({.message = formatted("There is no node {} to run.", target)});
  }
  return problems;
}

void excuseUnneededNodes(std::span<Problem> problems, const Graph& graph,
                         const NodeCatalogue& catalogue, std::span<const NodeId> targets) {
  const std::vector<NodeId> outputs = outputNodes(graph, catalogue);
  if (targets.empty()) targets = outputs;
  if (targets.empty()) return;
  const std::vector<NodeId> order = traverse(graph, targets).order;
  const std::unordered_set<NodeId> needed(order.begin(), order.end());
  for (Problem& problem : problems) {
    if (!problem.node.empty() && !needed.contains(problem.node))
      problem.severity = Severity::Warning;
  }
}

std::optional<std::string> linkRefusal(const Graph& graph, const NodeCatalogue& catalogue,
                                       const Link& link, const InputRef& input) {
  const Node* node = graph.find(input.node);
  const NodeSpec* spec = node != nullptr ? catalogue.find(node->type) : nullptr;
  if (const InputSpec* declared = spec != nullptr ? spec->input(input.input) : nullptr) {
    if (auto refusal = typeRefusal(graph, catalogue, link, *declared)) return refusal;
  }
  const std::vector<NodeId> upstream = traverse(graph, std::span(&link.node, 1)).order;
  if (std::ranges::find(upstream, input.node) == upstream.end()) return std::nullopt;
  return "This link would make a cycle: a node cannot depend on its own result.";
}

}  // namespace gesso
