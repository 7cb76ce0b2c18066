#include "engine/interop/comfy/comfy_prompt.h"

#include <algorithm>
#include <ranges>

#include "engine/core/error.h"
#include "engine/formats/graph/graph_json.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/flatten.h"
#include "engine/graph/imported.h"
#include "engine/graph/template_syntax.h"
#include "engine/graph/wiring_nodes.h"
#include "engine/interop/comfy/comfy_custom_combo.h"
#include "engine/interop/comfy/comfy_differences.h"
#include "engine/interop/comfy/comfy_widgets.h"

namespace gesso {
namespace {

constexpr const char* literalKey = "__value__";

Binding readBinding(const Json& json, const std::string& where) {
  if (json.is_array() && json.size() == 2 &&
      (json[1].is_number_integer() || (json[0].is_string() && indexOf(json[1]) >= 0))) {
    return linkFromJson(json[0], json[1], where);
  }
  return valueFromJson(json.contains(literalKey) ? json[literalKey] : json);
}

// The editor sends its own widgets, such as an upload button, as if they were inputs.
void setButtonsAside(Node& node) {
  std::vector<std::string> names;
  if (node.type.starts_with("LoadImage")) names = {"upload", "choose file to upload"};
  std::ranges::transform(editorWidgetsOf(node.type), std::back_inserter(names),
                         &EditorWidget::name);
  Json buttons = Json::object();
  for (const std::string& name : names) {
    if (!node.inputs.contains(name) || node.link(name) != nullptr) continue;
    buttons[name] = valueToJson(std::get<Value>(node.inputs.extract(name).mapped()));
  }
  if (!buttons.empty()) keepObject(node.unknown, comfyField, {{"buttons", buttons}});
}

Node readNode(const NodeId& id, const Json& json) {
  const std::string where = "node " + id;
  requireObject(json, where);
  const Json& meta = optionalMember(json, "_meta", Json::value_t::object, where);
  Node node{.type = currentTypeName(optionalText(json, "class_type", where)),
            .title = optionalText(meta, "title", where),
            .unknown = unknownFields(json, {"class_type", "inputs", "_meta"})};
  if (node.type.empty()) throw badInput("{} has no `class_type`", where);
  if (!unknownFields(meta, {"title"}).empty()) node.unknown["_meta"] = {meta.dump()};
  for (const auto& [name, input] :
       optionalMember(json, "inputs", Json::value_t::object, where).items()) {
    node.inputs[name] = readBinding(input, formatted("input `{}` of {}", name, where));
  }
  renameOldSampler(node);
  setButtonsAside(node);
  return node;
}

Json writeBinding(const Binding& binding) {
  if (const auto* link = std::get_if<Link>(&binding))
    return Json::array({link->node, link->output});
  Json json = valueToJson(std::get<Value>(binding));
  return json.is_array() ? Json{{literalKey, json}} : json;
}

Json writeNode(const Node& node) {
  Json json = Json::object();
  for (const auto& [key, raw] : node.unknown) {
    if (key != comfyField && key != placeholderField) json[key] = valueToJson(raw);
  }
  json["class_type"] = node.type;
  json["inputs"] = objectOf(keptObject(node.unknown, comfyField), "buttons");
  for (const auto& [name, binding] : node.inputs) json["inputs"][name] = writeBinding(binding);
  Json meta = objectOf(json, "_meta");
  meta.erase("title");
  if (!node.title.empty()) meta["title"] = node.title;
  if (!meta.empty()) json["_meta"] = std::move(meta);
  return json;
}

// Those that ComfyUI has as nodes go back in, since scripts set a prompt's values through them.
void restorePrimitives(Graph& flat, const Graph& root, const NodeCatalogue& catalogue) {
  const NodeCatalogue wiring(wiringNodes());
  for (const auto& [id, node] : root.nodes) {
    const std::string type = editorTypeOf(node);
    if (!isPrimitive(node.type) || !isPrimitive(type) || type == "PrimitiveSeed" ||
        node.mode != NodeMode::Normal || node.link(valueInput) != nullptr)
      continue;
    (flat.nodes[id] = node).type = type;
  }
  giveComfyValues(flat, wiring);
  for (const auto& [id, node] : root.nodes) {
    const NodeSpec* spec = catalogue.find(node.type);
    for (const auto& [name, binding] : node.inputs) {
      const auto* link = std::get_if<Link>(&binding);
      const Node* source =
          link != nullptr && flat.nodes.contains(id) ? flat.find(link->node) : nullptr;
      if (source == nullptr || !isPrimitive(source->type)) continue;
      const InputSpec* input = spec != nullptr ? spec->input(name) : nullptr;
      if (input == nullptr || takesSeveralTypes(input->type) ||
          (input->type == carriedType(flat, wiring, *link) && !input->outputName))
        flat.nodes.at(id).inputs[name] = *link;
    }
  }
}

}  // namespace

bool isComfyPrompt(const Json& json) {
  return json.is_object() &&
         std::ranges::any_of(json, [](const Json& node) { return node.contains("class_type"); });
}

Graph readComfyPrompt(const Json& json) {
  requireFewEnoughNodes(json);
  Graph graph;
  for (const auto& [id, node] : json.items()) {
    // Civitai keeps its own records beside the nodes.
    const bool isRecord = id.starts_with("extra") && !node.contains("class_type");
    if (!isRecord) graph.nodes[id] = readNode(id, node);
  }
  return graph;
}

Json writeComfyPrompt(const Graph& flat) {
  Json prompt = Json::object();
  for (const auto& [id, node] : flat.nodes) prompt[id] = writeNode(node);
  return prompt;
}

Graph asComfyPrompt(const Graph& graph, const NodeCatalogue& catalogue,
                    const WildcardSource& wildcards, ImportNotes& notes) {
  // Scripts turn a prompt's switches.
  FlatGraph flattened = flattenKeepingSwitches(graph, catalogue);
  for (const Problem& problem : flattened.problems) {
    if (problem.node.empty() && problem.severity == Severity::Error)
      throw Error(ErrorKind::BadInput, problem.message);
    notes.push_back({Likeness::Different, problem.node, problem.message});
  }
  Graph flat = withChoicesMade(std::move(flattened.graph), wildcards);
  noteWhatComfyLacks(flat, "", catalogue, notes);
  giveComfyValues(flat, catalogue);
  restorePrimitives(flat, graph, catalogue);
  // Scripts find nodes by title, which an editor's export always has. A prompt stays as it came.
  if (!graph.layout.nodes.empty()) {
    for (Node& node : flat.nodes | std::views::values) {
      const NodeSpec* spec = catalogue.find(node.type);
      if (node.title.empty()) node.title = spec != nullptr ? spec->title : node.type;
    }
  }
  for (const auto& [id, node] : flat.nodes) {
    const bool hasNamedValues = std::ranges::any_of(
        node.inputs | std::views::values,
        [](const Binding& binding) { return std::holds_alternative<Value>(binding); });
    if (node.type == promptChoicesType) {
      notes.push_back({Likeness::Different, id,
                       "ComfyUI has no such node, and its choices cannot be made before a run. "
                       "Replace it there."});
    } else if (!unnamedValues(node).empty()) {
      notes.push_back(
          {Likeness::Different, id,
           formatted("Gesso does not know the names of {}'s values, so the prompt {} them. "
                     "Export it from ComfyUI instead.",
                     node.type, hasNamedValues ? "may lack some of" : "lacks")});
    }
  }
  return flat;
}

void giveComfyValues(Graph& flat, const NodeCatalogue& catalogue) {
  for (Node& node : flat.nodes | std::views::values) {
    const NodeSpec* spec = catalogue.find(node.type);
    if (spec == nullptr) continue;
    addDerivedComboValues(node, *spec);
    for (const EditorWidget& widget : editorWidgetsOf(node.type)) {
      if (!widget.isRequired) continue;
      Json kept = keptObject(node.unknown, comfyField);
      Json buttons = objectOf(kept, "buttons");
      buttons.emplace(widget.name, "");
      kept["buttons"] = std::move(buttons);
      keepObject(node.unknown, comfyField, kept);
    }
    for (const InputSpec& input : spec->inputs) {
      if (!isChosen(*spec, input, node)) {
        if (!isShadowed(*spec, input, node)) node.inputs.erase(input.name);
        continue;
      }
      if (input.kind == InputKind::Socket || node.link(input.name) != nullptr ||
          (!input.growingGroup.empty() && !node.inputs.contains(input.name)))
        continue;
      Value value = asComfyValue(input, node.value(input));
      if (isGessoOnly(node.type, input.name) &&
          (value == input.initial || input.name == asWordsInputName)) {
        node.inputs.erase(input.name);
      } else {
        node.inputs[input.name] = std::move(value);
      }
    }
  }
}

}  // namespace gesso
