#include "engine/interop/comfy/comfy_node_writer.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/growing_inputs.h"
#include "engine/graph/imported.h"
#include "engine/graph/json_fields.h"
#include "engine/graph/subgraphs.h"
#include "engine/graph/wiring_nodes.h"
#include "engine/interop/comfy/comfy_body.h"
#include "engine/interop/comfy/comfy_differences.h"
#include "engine/interop/comfy/comfy_widgets.h"

namespace gesso {
namespace {

constexpr int listSocketShape = 6;

int modeNumber(NodeMode mode) {
  if (mode == NodeMode::Normal) return 0;
  return mode == NodeMode::Muted ? mutedMode : bypassedMode;
}

const Value* literalAt(const Node& node, const std::string& input) {
  const auto found = node.inputs.find(input);
  return found != node.inputs.end() ? std::get_if<Value>(&found->second) : nullptr;
}

}  // namespace

bool isShownAsWidget(const Graph& body, const InputSpec& input) {
  const Parameter& parameter = body.parameters.at(input.name);
  const auto isOurs = [&](const InputRef& target) {
    return body.nodes.contains(target.node) &&
           isGessoOnly(body.nodes.at(target.node).type, target.input);
  };
  if (std::ranges::all_of(parameter.targets, isOurs)) return false;
  return input.kind != InputKind::Socket ||
         memberOf(keptObject(parameter.unknown, comfyField), "widget") == true;
}

EditorNodeWriter::EditorNodeWriter(const Graph& root, const Scope& scope,
                                   const NodeCatalogue& catalogue, const GraphEditor& editor,
                                   ImportNotes& notes)
    : root_(root), scope_(scope), catalogue_(catalogue), editor_(editor), notes_(notes) {
  const Graph& body = *scope.body;
  for (const auto& [id, node] : body.nodes) {
    for (const auto& [name, binding] : node.inputs) {
      const auto* link = std::get_if<Link>(&binding);
      const NodeId* source =
          link != nullptr && node.type != rerouteType ? sourcePastReroutes(body, *link) : nullptr;
      if (source != nullptr) readers_[*source].push_back({id, name});
    }
  }
  for (const auto& [name, parameter] : body.parameters) {
    for (const InputRef& target : parameter.targets) exposed_[target.node].push_back(target.input);
  }
}

EditorNode EditorNodeWriter::write(const NodeId& id) {
  id_ = id;
  node_ = &scope_.body->nodes.at(id);
  written_ = {{{"type", editorTypeOf(*node_)},
               {"inputs", Json::array()},
               {"outputs", Json::array()},
               {"properties", Json::object()}},
              {}};
  const NodeSpec* spec = catalogue_.find(node_->type);
  if (node_->type == rerouteType) {
    addInput(valueInput, anyType, false);
    written_.json["inputs"][0]["name"] = "";
    addOutput("", anyType);
  } else if (spec == nullptr) {
    writePlaceholder();
  } else if (const Graph* body = subgraphOf(root_, *node_)) {
    writeInstance(*spec, *body);
  } else if (isPrimitive(node_->type)) {
    writePrimitive(*spec);
  } else {
    writeDeclared(*spec);
  }
  writeAppearance();
  return std::move(written_);
}

void EditorNodeWriter::addInput(const std::string& name, const std::string& type, bool isWidget) {
  Json input{{"name", name}, {"type", type}, {"link", nullptr}};
  if (isWidget) input["widget"] = {{"name", name}};
  written_.json["inputs"].push_back(std::move(input));
  written_.inputNames.push_back(name);
}

void EditorNodeWriter::addOutput(const std::string& name, const std::string& type) {
  written_.json["outputs"].push_back({{"name", name}, {"type", type}, {"links", Json::array()}});
}

// Only the editor's own primitive can drive a menu, a seed of any size, or another type than its
// own.
void EditorNodeWriter::writePrimitive(const NodeSpec& spec) {
  std::string carried = spec.outputs.front().type;
  std::string type = editorTypeOf(*node_);
  if (type == "PrimitiveSeed") type = editorPrimitiveType;
  const std::vector<InputRef>& readers = readers_[id_];
  const auto inputOf = [&](const InputRef& reader) {
    const NodeSpec* its = catalogue_.find(scope_.body->nodes.at(reader.node).type);
    return its != nullptr ? its->input(reader.input) : nullptr;
  };
  // The editor's own primitive writes into widgets, so it cannot reach a switch or an expression.
  const bool feedsASocket = editorTypeOf(*node_) != editorPrimitiveType &&
                            std::ranges::any_of(readers, [&](const InputRef& reader) {
                              const InputSpec* input = inputOf(reader);
                              return input != nullptr && input->kind == InputKind::Socket;
                            });
  for (const InputRef& reader : readers) {
    const InputSpec* input = inputOf(reader);
    if (input == nullptr || input->kind == InputKind::Socket || input->type == carried) continue;
    type = editorPrimitiveType;
    carried = input->type;
    break;
  }
  if (type == editorPrimitiveType && (feedsASocket || editor_.isFed({id_, valueInput})))
    type = node_->type == "PrimitiveSeed" ? "PrimitiveInt" : node_->type;
  written_.json["type"] = type;
  if (type != editorPrimitiveType) return writeDeclared(spec);
  addOutput(carried, carried);
  if (!readers.empty()) written_.json["outputs"][0]["widget"] = {{"name", readers.front().input}};
  written_.json["widgets_values"] = widgetValues(spec);
}

void EditorNodeWriter::writeDeclared(const NodeSpec& spec) {
  const auto isFed = [&](const std::string& name) { return editor_.isFed({id_, name}); };
  const auto typeOf = [&](const auto& socket) {
    if (socket.matchGroup.empty()) return socket.type;
    return matchedType(*scope_.body, catalogue_, *node_, socket.matchGroup);
  };
  for (const InputSpec& input : spec.inputs) {
    if (input.kind != InputKind::Socket || isDormant(spec, input, isFed) ||
        isShadowed(spec, input, *node_) || !(isChosen(spec, input, *node_) || isFed(input.name)))
      continue;
    addInput(input.name, typeOf(input), false);
    if (input.optional) written_.json["inputs"].back()["shape"] = optionalSocketShape;
  }
  for (const InputSpec& input : spec.inputs) {
    if (input.kind != InputKind::Socket && isFed(input.name) && !isShadowed(spec, input, *node_))
      addInput(input.name, input.type, !isGessoOnly(spec.id, input.name));
  }
  for (const OutputSpec& output : spec.outputs) {
    addOutput(output.name, typeOf(output));
    if (output.isList) written_.json["outputs"].back()["shape"] = listSocketShape;
  }
  written_.json["widgets_values"] = widgetValues(spec);
  writeUndeclaredInputs(/*keepsValues=*/true);
}

void EditorNodeWriter::writeInstance(const NodeSpec& spec, const Graph& body) {
  Json values = Json::array();
  std::size_t given = 0;
  for (const InputSpec& input : spec.inputs) {
    const bool isWidget = isShownAsWidget(body, input);
    addInput(input.name, input.type, isWidget);
    const Value* literal = literalAt(*node_, input.name);
    if (!isWidget && literal != nullptr)
      written_.json["properties"][gessoField]["inputs"][input.name] = valueToJson(*literal);
    if (!isWidget) continue;
    values.push_back(valueFor(input));
    if (literal != nullptr) given = values.size();
  }
  values.erase(values.begin() + static_cast<std::ptrdiff_t>(given), values.end());
  written_.json["widgets_values"] = std::move(values);
  for (const OutputSpec& output : spec.outputs) addOutput(output.name, output.type);
}

void EditorNodeWriter::writePlaceholder() {
  const Json record = keptObject(node_->unknown, placeholderField);
  const NodeSpec sockets = placeholderSpec(*node_).value_or(NodeSpec());
  for (std::size_t i = 0; const InputSpec& input : sockets.inputs) {
    addInput(input.name, input.type, false);
    Json& socket = written_.json["inputs"].back();
    if (const Json& saved = listOf(record, "inputs")[i++]; saved.is_object()) socket.update(saved);
    if (socket.contains("saved_name")) socket["name"] = Json(socket["saved_name"]);
    socket.erase("saved_name");
  }
  for (std::size_t i = 0; const OutputSpec& output : sockets.outputs) {
    addOutput(output.name, output.type);
    Json& socket = written_.json["outputs"].back();
    if (const Json& saved = listOf(record, "outputs")[i++]; saved.is_object()) socket.update(saved);
    socket["links"] = Json::array();
  }
  writeUndeclaredInputs(/*keepsValues=*/false);

  Json values = memberOf(record, "widgets_values");
  Json named = objectOf(record, values.is_object() ? "widgets_values" : "widgets_values_named");
  for (const auto& [name, binding] : node_->inputs) {
    if (literalAt(*node_, name) == nullptr) continue;
    const Json value = valueToJson(std::get<Value>(binding));
    // A value that was changed here is found in the list by what it was.
    if (values.is_array() && named.contains(name) && named[name] != value) {
      if (const auto old = std::find(values.begin(), values.end(), named[name]);
          old != values.end())
        *old = value;
    }
    named[name] = value;
  }
  if (!named.empty()) written_.json["widgets_values_named"] = named;
  if (values.is_array()) {
    written_.json["widgets_values"] = std::move(values);
  } else if (!named.empty()) {
    written_.json["widgets_values"] = std::move(named);
    if (values.is_object()) return;
    notes_.push_back({Likeness::Different, scope_.prefix + id_,
                      formatted("Gesso does not know the order of {}'s values, so they are written "
                                "by name, which ComfyUI's editor may ignore. Check them there.",
                                node_->type)});
  }
}

void EditorNodeWriter::writeUndeclaredInputs(bool keepsValues) {
  const NodeSpec* spec = catalogue_.find(node_->type);
  std::set<std::string> names(written_.inputNames.begin(), written_.inputNames.end());
  for (const auto& [name, binding] : node_->inputs) {
    if (std::holds_alternative<Link>(binding)) {
      if (names.insert(name).second) addInput(name, anyType, false);
    } else if (keepsValues && (spec->input(name) == nullptr || isGessoOnly(spec->id, name))) {
      written_.json["properties"][gessoField]["inputs"][name] =
          valueToJson(std::get<Value>(binding));
    }
  }
  for (const std::string& name : exposed_[id_]) {
    const std::string* parameter = editor_.parameterOf({id_, name});
    if (parameter != nullptr && names.insert(name).second)
      addInput(name, anyType, isShownAsWidget(*scope_.body, {.name = *parameter}));
  }
}

// The list ends with the last value that the node has, since ComfyUI has the same defaults.
Json EditorNodeWriter::widgetValues(const NodeSpec& spec) const {
  const Json spare = listOf(keptObject(node_->unknown, comfyField), "spare");
  const Placement& place = scope_.body->layout.nodes.at(id_);
  Json values = Json::array();
  std::size_t given = 0;
  // A menu that is linked still shows a choice, and the values that go with it.
  Node menus;
  for (const InputSpec& input : spec.inputs) {
    if (!isWidgetOf(spec, input, menus)) continue;
    if (input.kind == InputKind::Choice) menus.inputs[input.name] = valueFromJson(valueFor(input));
    values.push_back(valueFor(input));
    const bool keptItsControl = input.kind != InputKind::Seed && !textOf(itemOf(spare, 0)).empty();
    if (takesSeedControl(spec, input) && !keptItsControl)
      values.push_back(seedControlWord(place, input.name));
    if (isPrimitive(spec.id) || node_->inputs.contains(input.name) || input.kind == InputKind::Seed)
      given = values.size();
  }
  values.erase(values.begin() + static_cast<std::ptrdiff_t>(given), values.end());
  values.insert(values.end(), spare.begin(), spare.end());
  return values;
}

// A linked widget still has a value. ComfyUI uses it where a primitive's does not reach it.
Json EditorNodeWriter::valueFor(const InputSpec& input) const {
  const Link* link = node_->link(input.name);
  if (link == nullptr) return valueToJson(asComfyValue(input, node_->value(input)));
  const NodeId* source = sourcePastReroutes(*scope_.body, *link);
  const Node* driver = source != nullptr ? scope_.body->find(*source) : nullptr;
  const Value* driven =
      driver != nullptr && isPrimitive(driver->type) ? literalAt(*driver, valueInput) : nullptr;
  const std::optional<Value> covered = coveredValue(*node_, input.name);
  if (driven != nullptr && (!covered || editorTypeOf(*driver) == editorPrimitiveType ||
                            catalogue_.find(driver->type)->outputs.front().type != input.type))
    return valueToJson(*driven);
  return valueToJson(covered.value_or(input.initial));
}

void EditorNodeWriter::writeAppearance() {
  Json& json = written_.json;
  const Placement& place = scope_.body->layout.nodes.at(id_);
  const Json kept = keptObject(place.unknown, comfyField);
  for (const auto& [key, value] : kept.items()) {
    if (key != "labels") json.emplace(key, value);
  }
  for (const char* side : {"inputs", "outputs"}) {
    for (Json& socket : json[side]) {
      const Json& label =
          memberOf(objectOf(objectOf(kept, "labels"), side), textOf(socket["name"]));
      if (!label.is_null()) socket["label"] = label;
    }
  }
  json["flags"] = objectOf(kept, "flags");
  if (place.collapsed) json["flags"]["collapsed"] = true;
  if (node_->mode != NodeMode::Normal || !json.contains("mode"))
    json["mode"] = modeNumber(node_->mode);
  if (!node_->title.empty()) json["title"] = node_->title;

  const bool isReroute = node_->type == rerouteType;
  const double bar = isReroute ? 0 : titleBarHeight;
  // ComfyUI enlarges a node that is too small for its contents.
  const Json least = isReroute ? Json{75.0, 26.0} : Json{230.0, 26.0};
  json["pos"] = {place.x, place.y + bar};
  json["size"] = {place.width > 0 ? Json(place.width) : least[0],
                  place.height > 0 ? Json(place.height - bar) : least[1]};

  for (const auto& [key, value] : objectOf(kept, "properties").items()) {
    if (key != gessoField) json["properties"][key] = value;
  }
  const std::string name = referenceName(*node_);
  if (name != node_->type) json["properties"][referenceNameField] = name;
  for (const auto& [key, raw] : node_->unknown) {
    if (key != comfyField && key != placeholderField)
      json["properties"][gessoField]["fields"][key] = valueToJson(raw);
  }
}

}  // namespace gesso
