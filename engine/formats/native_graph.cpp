#include "engine/formats/native_graph.h"

#include <cmath>

#include "engine/core/error.h"
#include "engine/formats/graph_json.h"

namespace gesso {
namespace {

using Type = Json::value_t;
constexpr const char* formatName = "gesso-graph";

Binding readBinding(const Json& json, const std::string& where) {
  if (!json.is_object()) return valueFromJson(json);
  if (json.size() == 1 && json.contains("value")) return valueFromJson(json["value"]);
  if (json.size() == 2 && json.contains("node") && json.contains("output")) {
    return linkFromJson(json["node"], json["output"], where);
  }
  return valueFromJson(json);
}

Node readNode(const NodeId& id, const Json& json) {
  const std::string where = "node " + id;
  requireObject(json, where);
  Node node{.type = optionalText(json, "type", where),
            .title = optionalText(json, "title", where),
            .unknown = unknownFields(json, {"type", "title", "inputs"})};
  if (node.type.empty()) throw badInput("{} has no `type`", where);
  for (const auto& [name, input] : optionalMember(json, "inputs", Type::object, where).items()) {
    node.inputs[name] = readBinding(input, formatted("input `{}` of {}", name, where));
  }
  return node;
}

Parameter readParameter(const std::string& name, const Json& json) {
  const std::string where = formatted("parameter `{}`", name);
  requireObject(json, where);
  Parameter parameter{.unknown = unknownFields(json, {"targets"})};
  for (const Json& target : optionalMember(json, "targets", Type::array, where)) {
    requireObject(target, "each target of " + where);
    parameter.targets.push_back({nodeIdFromJson(target.value("node", Json()), where),
                                 optionalText(target, "input", where)});
  }
  return parameter;
}

Layout readLayout(const Json& json) {
  Layout layout{.unknown = unknownFields(json, {"nodes"})};
  for (const auto& [id, place] :
       optionalMember(json, "nodes", Type::object, "the layout").items()) {
    const std::string where = "the layout of node " + id;
    requireObject(place, where);
    const auto coordinate = [&](const char* key) {
      const Json& number = optionalMember(place, key, Type::number_float, where);
      return number.is_null() ? 0.0 : number.get<double>();
    };
    layout.nodes[id] = {
        .x = coordinate("x"), .y = coordinate("y"), .unknown = unknownFields(place, {"x", "y"})};
  }
  return layout;
}

// Adds a key known to be new, without the linear search of operator[].
void append(OrderedJson& object, const std::string& key, OrderedJson value) {
  object.get_ref<OrderedJson::object_t&>().emplace_back(key, std::move(value));
}

OrderedJson withUnknown(OrderedJson object, const UnknownFields& fields) {
  for (const auto& [key, raw] : fields) object.emplace(key, OrderedJson::parse(raw.text));
  return object;
}

OrderedJson writeBinding(const Binding& binding) {
  if (const auto* link = std::get_if<Link>(&binding)) {
    return {{"node", link->node}, {"output", link->output}};
  }
  OrderedJson json = valueToJson(std::get<Value>(binding));
  // An object that would be read as a link or as a wrapper is wrapped.
  if (json.contains("value") || json.contains("node")) return {{"value", std::move(json)}};
  return json;
}

OrderedJson writeNode(const Node& node) {
  OrderedJson json{{"type", node.type}};
  if (!node.title.empty()) json["title"] = node.title;
  OrderedJson inputs = OrderedJson::object();
  for (const auto& [name, binding] : node.inputs) append(inputs, name, writeBinding(binding));
  json["inputs"] = std::move(inputs);
  return withUnknown(std::move(json), node.unknown);
}

OrderedJson writeParameter(const Parameter& parameter) {
  OrderedJson targets = OrderedJson::array();
  for (const InputRef& target : parameter.targets) {
    targets.push_back({{"node", target.node}, {"input", target.input}});
  }
  return withUnknown({{"targets", std::move(targets)}}, parameter.unknown);
}

OrderedJson writeCoordinate(double number) {
  const bool whole = number == std::floor(number) && std::abs(number) < 1e15;
  return whole ? OrderedJson(static_cast<std::int64_t>(number)) : OrderedJson(number);
}

OrderedJson writeLayout(const Layout& layout) {
  OrderedJson nodes = OrderedJson::object();
  for (const auto& [id, place] : layout.nodes) {
    append(nodes, id,
           withUnknown({{"x", writeCoordinate(place.x)}, {"y", writeCoordinate(place.y)}},
                       place.unknown));
  }
  return withUnknown({{"nodes", std::move(nodes)}}, layout.unknown);
}

}  // namespace

bool isNativeGraph(const Json& json) {
  return json.contains("format") && json["format"] == formatName;
}

Graph readNativeGraph(const Json& json) {
  const Json version = json.value("version", Json());
  if (!version.is_number() || version < 1) throw badInput("it has no valid `version`");
  if (version > nativeGraphVersion) {
    throw badInput("it has format version {}, and this Gesso reads up to {}. Update Gesso.",
                   version.dump(), nativeGraphVersion);
  }
  constexpr std::string_view where = "the graph";
  Graph graph{.title = optionalText(json, "title", where),
              .layout = readLayout(optionalMember(json, "layout", Type::object, where)),
              .unknown = unknownFields(
                  json, {"format", "version", "title", "parameters", "nodes", "layout"})};
  const Json& nodes = optionalMember(json, "nodes", Type::object, where);
  requireFewEnoughNodes(nodes);
  for (const auto& [id, node] : nodes.items()) graph.nodes[id] = readNode(id, node);
  for (const auto& [name, parameter] :
       optionalMember(json, "parameters", Type::object, where).items()) {
    graph.parameters[name] = readParameter(name, parameter);
  }
  return graph;
}

OrderedJson writeNativeGraph(const Graph& graph) {
  OrderedJson json{{"format", formatName}, {"version", nativeGraphVersion}};
  if (!graph.title.empty()) json["title"] = graph.title;
  OrderedJson parameters = OrderedJson::object();
  for (const auto& [name, parameter] : graph.parameters) {
    append(parameters, name, writeParameter(parameter));
  }
  json["parameters"] = std::move(parameters);
  OrderedJson nodes = OrderedJson::object();
  for (const auto& [id, node] : graph.nodes) append(nodes, id, writeNode(node));
  json["nodes"] = std::move(nodes);
  json["layout"] = writeLayout(graph.layout);
  return withUnknown(std::move(json), graph.unknown);
}

}  // namespace gesso
