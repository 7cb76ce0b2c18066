#include "engine/graph/assignment.h"

#include <algorithm>
#include <set>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/graph/coerce.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/subgraphs.h"
#include "engine/graph/wiring_nodes.h"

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

const InputSpec* inputCalled(const NodeSpec& spec, const std::string& name) {
  const auto input = std::ranges::find(spec.inputs, lowerAscii(name),
                                       [](const InputSpec& each) { return lowerAscii(each.name); });
  return input == spec.inputs.end() ? nullptr : &*input;
}

// The nodes with a text at the start of the wires into inputs called `side`.
std::set<NodeId> encodersOf(const Graph& graph, const std::string& side) {
  std::set<NodeId> seen;
  std::set<NodeId> encoders;
  for (const auto& [id, node] : graph.nodes) {
    for (const Link* link = node.link(side); link != nullptr && seen.insert(link->node).second;) {
      const Node* source = graph.find(link->node);
      if (source == nullptr) break;
      if (source->inputs.contains("text")) encoders.insert(link->node);
      link = source->link(source->type == rerouteType ? valueInput : "conditioning");
    }
  }
  return encoders;
}

std::vector<InputRef> findUnqualified(const Graph& graph, const NodeCatalogue& catalogue,
                                      const std::string& name) {
  const std::string lower = lowerAscii(name);
  std::vector<InputRef> found;
  if (lower == "prompt" || lower == "negative") {
    for (const NodeId& id : encodersOf(graph, lower == "prompt" ? "positive" : lower))
      found.push_back({id, "text"});
    if (!found.empty()) return found;
  }
  for (const auto& [id, node] : graph.nodes) {
    const NodeSpec* spec = catalogue.find(node.type);
    if (spec == nullptr || node.mode != NodeMode::Normal) continue;
    const InputSpec* input = inputCalled(*spec, lower == "model" ? "ckpt_name" : lower);
    if (input == nullptr && lower == "seed") input = spec->input("noise_seed");
    if (input != nullptr && input->kind != InputKind::Socket) found.push_back({id, input->name});
  }
  return found;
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
    std::vector<InputRef> found = findUnqualified(graph, catalogue, name);
    if (found.size() == 1) return found;
    if (found.size() > 1) {
      throw badInput("Several nodes take {}. Say which, as in {}.{} or {}.{}.", inQuotes(name),
                     found[0].node, found[0].input, found[1].node, found[1].input);
    }
    throw badInput("The graph has no parameter {}. Use NODE.INPUT=VALUE{}{}.", inQuotes(name),
                   parameters.empty() ? "" : ", or one of: ", join(parameters, ", "));
  }
  return {{findNode(graph, catalogue, name.substr(0, dot)), name.substr(dot + 1)}};
}

}  // namespace

Value coercedIfValid(const InputSpec& input, const Value& value) {
  try {
    return coerce(input, value);
  } catch (const Error&) {
    return value;
  }
}

std::vector<InputRef> inputsNamed(const Graph& graph, const NodeCatalogue& catalogue,
                                  const std::string& name) {
  std::vector<InputRef> targets = findTargets(graph, catalogue, name);
  std::erase_if(targets,
                [&](const InputRef& target) { return !graph.nodes.contains(target.node); });
  if (targets.empty()) {
    throw badInput("The parameter {} sets no node of this graph. Use NODE.INPUT=VALUE.",
                   inQuotes(name));
  }
  for (InputRef& target : targets) {
    const NodeSpec* spec = catalogue.find(graph.nodes.at(target.node).type);
    if (spec == nullptr) continue;
    const InputSpec* input = inputCalled(*spec, target.input);
    if (input == nullptr) {
      throw badInput("There is no input {} on {}. Use one of: {}.", inQuotes(target.input),
                     describeNode(graph, target.node), join(spec->inputNames(), ", "));
    }
    target.input = input->name;
  }
  return targets;
}

void assign(Graph& graph, const NodeCatalogue& catalogue, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    throw badInput("{} has no value. Write NODE.INPUT=VALUE, as in 3.steps=20.",
                   inQuotes(assignment));
  }
  const std::string name(trimmed(assignment.substr(0, equals)));
  const Value value(std::string(assignment.substr(equals + 1)));
  const NodeCatalogue withSubgraphs = catalogueFor(graph, catalogue);
  for (const InputRef& target : inputsNamed(graph, withSubgraphs, name)) {
    Node& node = graph.nodes.at(target.node);
    const NodeSpec* spec = withSubgraphs.find(node.type);
    node.inputs[target.input] =
        spec != nullptr ? coercedIfValid(*inputOf(*spec, target.input, node), value) : value;
  }
}

}  // namespace gesso
