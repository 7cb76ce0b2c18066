#include "engine/formats/comfy_prompt.h"

#include <algorithm>

#include "engine/core/error.h"
#include "engine/formats/graph_json.h"

namespace gesso {
namespace {

constexpr const char* literalKey = "__value__";

Binding readBinding(const Json& json, const std::string& where) {
  if (json.is_array() && json.size() == 2 && json[1].is_number_integer()) {
    return linkFromJson(json[0], json[1], where);
  }
  return valueFromJson(json.contains(literalKey) ? json[literalKey] : json);
}

Node readNode(const NodeId& id, const Json& json) {
  const std::string where = "node " + id;
  requireObject(json, where);
  const Json& meta = optionalMember(json, "_meta", Json::value_t::object, where);
  Node node{.type = optionalText(json, "class_type", where),
            .title = optionalText(meta, "title", where),
            .unknown = unknownFields(json, {"class_type", "inputs", "_meta"})};
  if (node.type.empty()) throw badInput("{} has no `class_type`", where);
  if (!unknownFields(meta, {"title"}).empty()) node.unknown["_meta"] = {meta.dump()};
  for (const auto& [name, input] :
       optionalMember(json, "inputs", Json::value_t::object, where).items()) {
    node.inputs[name] = readBinding(input, formatted("input `{}` of {}", name, where));
  }
  return node;
}

Json writeBinding(const Binding& binding) {
  if (const auto* link = std::get_if<Link>(&binding))
    return Json::array({link->node, link->output});
  Json json = valueToJson(std::get<Value>(binding));
  return json.is_array() ? Json{{literalKey, json}} : json;
}

}  // namespace

bool isComfyPrompt(const Json& json) {
  return json.is_object() &&
         std::ranges::any_of(json, [](const Json& node) { return node.contains("class_type"); });
}

Graph readComfyPrompt(const Json& json) {
  requireFewEnoughNodes(json);
  Graph graph;
  for (const auto& [id, node] : json.items()) graph.nodes[id] = readNode(id, node);
  return graph;
}

Json writeComfyPrompt(const Graph& graph) {
  Json prompt = Json::object();
  for (const auto& [id, node] : graph.nodes) {
    Json& json = prompt[id] = {{"class_type", node.type}, {"inputs", Json::object()}};
    for (const auto& [name, binding] : node.inputs) json["inputs"][name] = writeBinding(binding);
    if (!node.title.empty()) json["_meta"]["title"] = node.title;
  }
  return prompt;
}

}  // namespace gesso
