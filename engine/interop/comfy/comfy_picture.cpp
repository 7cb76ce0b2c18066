#include "engine/interop/comfy/comfy_picture.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/core/text.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/flatten.h"
#include "engine/graph/prompt_choices.h"
#include "engine/graph/subgraphs.h"
#include "engine/graph/traversal.h"
#include "engine/graph/wiring_nodes.h"
#include "engine/interop/comfy/comfy_custom_combo.h"

namespace gesso {
namespace {

// Python writes 8.0 where JavaScript writes 8.
bool isSame(const Value& a, const Value& b) { return a.toString() == b.toString(); }

struct Difference {
  InputRef input;  // In the flat graph.
  Value saved;
  Value ran;
};

class Comparison {
 public:
  Comparison(const Graph& workflow, const Graph& ran, const NodeCatalogue& catalogue)
      : catalogue_(catalogue) {
    // ComfyUI's prompts have their switches, whose values may differ too. Gesso's are routed past.
    const bool hasSwitches = std::ranges::any_of(ran.nodes, [&](const auto& entry) {
      const NodeSpec* spec = catalogue.find(entry.second.type);
      return spec != nullptr && spec->isSwitch();
    });
    const Graph flat =
        (hasSwitches ? flattenKeepingSwitches(workflow, catalogue) : flatten(workflow, catalogue))
            .graph;
    const std::vector<NodeId> outputs = outputNodes(ran, catalogue);
    for (const NodeId& id : (outputs.empty() ? traverse(ran) : traverse(ran, outputs)).order) {
      const Node& node = ran.nodes.at(id);
      const Node* saved = findFlat(workflow, id).node;
      if (saved == nullptr || saved->type != node.type || saved->mode != NodeMode::Normal) {
        isWiredAlike = false;
      } else if (flat.nodes.contains(id)) {  // Or it needs a muted node, and so did not run.
        compare(id, flat.nodes.at(id), node);
      }
    }
  }

  bool isWiredAlike = true;
  std::vector<Difference> differences;

 private:
  void compare(const NodeId& id, const Node& saved, const Node& ran) {
    const NodeSpec* spec = catalogue_.find(ran.type);
    for (const auto& [name, binding] : saved.inputs) {
      if (std::holds_alternative<Link>(binding) && ran.link(name) == nullptr) isWiredAlike = false;
    }
    for (const auto& [name, binding] : ran.inputs) {
      const InputSpec* input = spec != nullptr ? inputOf(*spec, name, ran) : nullptr;
      // A file name's %date% and such are better kept than filled in.
      if (spec != nullptr && (input == nullptr || input->outputName)) continue;
      if (const auto* link = std::get_if<Link>(&binding)) {
        if (saved.link(name) == nullptr || *saved.link(name) != *link) isWiredAlike = false;
        continue;
      }
      const InputSpec unknown{.name = name};
      const Value& value = saved.value(input != nullptr ? *input : unknown);
      if (!isSame(value, std::get<Value>(binding)))
        differences.push_back({{id, name}, value, std::get<Value>(binding)});
    }
  }

  const NodeCatalogue& catalogue_;
};

// Sets an input of the flat graph where it is kept: on a primitive, or on the node that stands for
// its subgraph. If `cutsLinks`, on the node that it is linked to instead.
class Values {
 public:
  explicit Values(Graph& root) : root_(root) {}

  void set(const InputRef& flatInput, const Value& value, bool cutsLinks) {
    constexpr int longestChain = 256;
    const NodePath path = findFlat(root_, flatInput.node).path;
    std::vector<Graph*> bodies{&root_};
    for (std::size_t i = 0; i + 1 < path.size(); ++i)
      bodies.push_back(root_.subgraph(subgraphOf(root_, bodies.back()->nodes.at(path[i]))->title));
    InputRef input{path.back(), flatInput.input};
    for (int hop = 0; hop < longestChain; ++hop) {
      Graph& body = *bodies.back();
      const std::string* parameter =
          editors_.try_emplace(&body, body).first->second.parameterOf(input);
      if (parameter != nullptr && bodies.size() > 1) {
        bodies.pop_back();
        input = {path[bodies.size() - 1], *parameter};
        continue;
      }
      Node& node = body.nodes.at(input.node);
      const Link* link = cutsLinks ? nullptr : node.link(input.input);
      if (link == nullptr) {
        node.inputs[input.input] = value;
        return;
      }
      const Node* source = body.find(link->node);
      if (source == nullptr || (source->type != rerouteType && !isPrimitive(source->type))) return;
      input = {link->node, valueInput};
    }
  }

 private:
  Graph& root_;
  std::map<const Graph*, GraphEditor> editors_;
};

}  // namespace

bool takeValuesThatRan(Graph& workflow, const Graph& prompt, const NodeCatalogue& catalogue,
                       ImportNotes& notes) {
  Graph ran = flattenKeepingSwitches(prompt, catalogue).graph;
  for (auto& [id, node] : ran.nodes) {
    if (const NodeSpec* spec = catalogue.find(node.type)) dropDerivedComboValues(node, *spec);
  }
  Comparison comparison(workflow, ran, catalogue);
  for (const auto& [input, saved, value] : comparison.differences) {
    if (saved.getIf<std::string>() == nullptr || !hasPromptSyntax(saved.asText())) continue;
    notes.push_back({.node = input.node,
                     .message = formatted("Its {} is as it ran, which ComfyUI made from {}.",
                                          input.input, inQuotes(saved.asText()))});
  }
  Values values(workflow);
  // One primitive may have given two prompts, each with its own choices.
  for (const bool cutsLinks : {false, true}) {
    if (!comparison.isWiredAlike || comparison.differences.empty()) break;
    for (const Difference& difference : comparison.differences)
      values.set(difference.input, difference.ran, cutsLinks);
    Comparison again(workflow, ran, catalogue);
    comparison.isWiredAlike = again.isWiredAlike;
    comparison.differences = std::move(again.differences);
  }
  return comparison.isWiredAlike && comparison.differences.empty();
}

}  // namespace gesso
