#include "engine/graph/imported.h"

#include "engine/graph/json_fields.h"
#include "engine/graph/wiring_nodes.h"

namespace gesso {
namespace {

// A list is a menu's choices, and a number one of LiteGraph's own kinds.
std::string typeOf(const Json& socket) {
  const Json& type = memberOf(socket, "type");
  if (type.is_array()) return "COMBO";
  return type.is_string() && !textOf(type).empty() ? textOf(type) : anyType;
}

}  // namespace

std::optional<NodeSpec> placeholderSpec(const Node& node) {
  if (!node.unknown.contains(placeholderField)) return std::nullopt;
  const Json record = keptObject(node.unknown, placeholderField);
  NodeSpec spec{.id = node.type, .title = node.type};
  for (const Json& input : listOf(record, "inputs")) {
    if (spec.inputs.size() == mostSockets) break;
    spec.inputs.push_back({.name = textOf(memberOf(input, "name")),
                           .type = typeOf(input),
                           .optional = indexOf(memberOf(input, "shape")) == optionalSocketShape});
  }
  for (const Json& output : listOf(record, "outputs")) {
    if (spec.outputs.size() == mostSockets) break;
    spec.outputs.push_back({.name = textOf(memberOf(output, "name")), .type = typeOf(output)});
  }
  return spec;
}

std::vector<Value> unnamedValues(const Node& node) {
  const Json record = keptObject(node.unknown, placeholderField);
  std::vector<Value> values;
  if (record.contains("widgets_values_named")) return values;
  for (const Json& value : listOf(record, "widgets_values")) values.push_back(valueFromJson(value));
  return values;
}

std::optional<Value> coveredValue(const Node& node, const std::string& input) {
  const Json kept = keptObject(node.unknown, comfyField);
  const Json& value = memberOf(memberOf(kept, "covered"), input);
  if (value.is_null()) return std::nullopt;
  return valueFromJson(value);
}

std::string referenceName(const Node& node) {
  const std::string name = textOf(memberOf(keptObject(node.unknown, comfyField), "name"));
  return name.empty() ? node.type : name;
}

std::string nodeColor(const Placement& place) {
  return textOf(memberOf(keptObject(place.unknown, comfyField), "color"));
}

KeptSocket keptSocket(const Parameter& parameter) {
  const Json kept = keptObject(parameter.unknown, comfyField);
  return {indexOf(memberOf(kept, "order")), typeOf(kept)};
}

}  // namespace gesso
