#include "engine/graph/assignment.h"

#include <algorithm>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/graph/coerce.h"
#include "engine/graph/subgraphs.h"

namespace gesso {
namespace {

// The title as given and, for a node with none, the names that the editor and the file show.
bool goesBy(const Node& node, const NodeCatalogue& catalogue, const std::string& lowerName) {
  if (!node.title.empty()) return lowerAscii(node.title) == lowerName;
  const NodeSpec* spec = catalogue.find(node.type);
  return lowerAscii(node.type) == lowerName ||
         (spec != nullptr && lowerAscii(spec->title) == lowerName);
}

NodeId findNode(const Graph& graph, const NodeCatalogue& catalogue, const std::string& name) {
  if (graph.nodes.contains(name)) return name;
  std::vector<std::string> matches;
  std::vector<std::string> known;
  for (const auto& [id, node] : graph.nodes) {
    if (goesBy(node, catalogue, lowerAscii(name))) matches.push_back(id);
    constexpr std::size_t mostListed = 12;
    if (known.size() < mostListed) {
      known.push_back(formatted("{} ({})", id, node.title.empty() ? node.type : node.title));
    }
  }
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) {
    throw badInput("No node has the id or title {}. Use one of: {}{}.", inQuotes(name),
                   join(known, ", "), known.size() < graph.nodes.size() ? ", …" : "");
  }
  throw badInput("Several nodes are called {}. Use one of their ids: {}.", inQuotes(name),
                 join(matches, ", "));
}

std::vector<InputRef> findTargets(const Graph& graph, const NodeCatalogue& catalogue,
                                  const std::string& name) {
  std::vector<std::string> parameters;
  for (const auto& [parameterName, parameter] : graph.parameters) {
    if (lowerAscii(parameterName) == lowerAscii(name)) return parameter.targets;
    parameters.push_back(parameterName);
  }
  // An input's name may have dots too, as ModelMergeSDXL's do.
  for (const auto& [id, node] : graph.nodes) {
    const NodeSpec* spec = catalogue.find(node.type);
    for (const std::string& label : {id, node.title}) {
      if (spec == nullptr || label.empty() || !name.starts_with(label + ".")) continue;
      const std::string input = name.substr(label.size() + 1);
      if (input.find('.') != std::string::npos && spec->input(input) != nullptr)
        return {{findNode(graph, catalogue, label), input}};
    }
  }
  const std::size_t dot = name.rfind('.');
  if (dot == std::string::npos) {
    throw badInput("The graph has no parameter {}. Use NODE.INPUT=VALUE{}{}.", inQuotes(name),
                   parameters.empty() ? "" : ", or one of: ", join(parameters, ", "));
  }
  return {{findNode(graph, catalogue, name.substr(0, dot)), name.substr(dot + 1)}};
}

void store(Graph& graph, const NodeCatalogue& catalogue, const InputRef& target,
           const Value& value) {
  Node& node = graph.nodes.at(target.node);
  const NodeSpec* spec = catalogue.find(node.type);
  if (spec == nullptr) {
    node.inputs[target.input] = value;
    return;
  }
  const auto input = std::ranges::find_if(spec->inputs, [&](const InputSpec& candidate) {
    return lowerAscii(candidate.name) == lowerAscii(target.input);
  });
  if (input == spec->inputs.end()) {
    throw badInput("There is no input {} on {}. Use one of: {}.", inQuotes(target.input),
                   describeNode(graph, target.node), join(spec->inputNames(), ", "));
  }
  try {
    node.inputs[input->name] = coerce(*input, value);
  } catch (const Error&) {
    node.inputs[input->name] = value;
  }
}

}  // namespace

void assign(Graph& graph, const NodeCatalogue& catalogue, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    throw badInput("{} has no value. Write NODE.INPUT=VALUE, as in 3.steps=20.",
                   inQuotes(assignment));
  }
  const std::string name(trimmed(assignment.substr(0, equals)));
  const Value value(std::string(assignment.substr(equals + 1)));
  const NodeCatalogue withSubgraphs = catalogueFor(graph, catalogue);
  std::vector<InputRef> targets = findTargets(graph, withSubgraphs, name);
  std::erase_if(targets,
                [&](const InputRef& target) { return !graph.nodes.contains(target.node); });
  if (targets.empty()) {
    throw badInput("The parameter {} sets no node of this graph. Use NODE.INPUT=VALUE.",
                   inQuotes(name));
  }
  for (const InputRef& target : targets) store(graph, withSubgraphs, target, value);
}

}  // namespace gesso
