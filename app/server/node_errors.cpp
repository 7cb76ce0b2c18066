#include "app/server/node_errors.h"

#include "app/server/http.h"
#include "app/server/node_info.h"
#include "engine/core/text.h"
#include "engine/formats/graph/graph_json.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/traversal.h"
#include "engine/graph/wiring_nodes.h"

namespace gesso::server {
namespace {

// Each of these gives null if the fault is of a kind that ComfyUI has no name for.

Json linkErrorOf(const Problem& problem, const Link& link, const InputSpec& input,
                 const Graph& graph, const NodeCatalogue& catalogue) {
  const Node* source = graph.find(link.node);
  const NodeSpec* spec = source != nullptr ? catalogue.find(source->type) : nullptr;
  Json more{{"linked_node", Json::array({link.node, link.output})}};
  if (spec == nullptr || link.output >= std::ssize(spec->outputs))
    return errorOf("exception_during_inner_validation", "Exception when validating inner node",
                   problem.message, more);
  if (const std::string type = carriedType(graph, catalogue, link); !typeFits(type, input.type)) {
    more["received_type"] = type;
    return errorOf(
        "return_type_mismatch", "Return type mismatch between linked nodes",
        formatted("{}, received_type({}) mismatch input_type({})", input.name, type, input.type),
        more);
  }
  const std::vector<NodeId> upstream = traverse(graph, std::span(&link.node, 1)).order;
  if (std::ranges::find(upstream, problem.node) == upstream.end()) return nullptr;
  return errorOf("dependency_cycle", "Dependency cycle detected", problem.message,
                 {{"node_id", problem.node}});
}

Json numberErrorOf(const Problem& problem, const Json& value, const InputSpec& input,
                   const Json& options) {
  if (!value.is_number())
    return errorOf("invalid_input_type",
                   formatted("Failed to convert an input value to a {} value", input.type),
                   formatted("{}, {}, {}", input.name, compactJson(value), problem.message),
                   {{"exception_message", problem.message}});
  const auto beyond = [&](const char* type, const char* relation, const char* limit) {
    return errorOf(type,
                   formatted("Value {} {} than {} of {}", value.dump(), relation, limit,
                             options[limit].dump()),
                   input.name);
  };
  if (value.get<double>() < options["min"].get<double>())
    return beyond("value_smaller_than_min", "smaller", "min");
  if (value.get<double>() > options["max"].get<double>())
    return beyond("value_bigger_than_max", "bigger", "max");
  return nullptr;
}

constexpr std::size_t mostChoicesShown = 20;

Json choiceErrorOf(const Value& value, const InputSpec& input, const Json& choices) {
  std::vector<std::string> names = choices.get<std::vector<std::string>>();
  if (std::ranges::find(names, value.toString()) != names.end()) return nullptr;
  for (std::string& name : names) name = formatted("'{}'", name);
  return errorOf(
      "value_not_in_list", "Value not in list",
      formatted("{}: '{}' not in {}", input.name, value.toString(),
                names.size() > mostChoicesShown ? formatted("(list of length {})", names.size())
                                                : "[" + join(names, ", ") + "]"));
}

Json inputErrorOf(const Problem& problem, const Node& node, const InputSpec& input,
                  const Graph& graph, const NodeCatalogue& catalogue, const ModelFolders& models) {
  if (!node.inputs.contains(input.name))
    return errorOf("required_input_missing", "Required input is missing", input.name);
  if (input.kind == InputKind::ImageName) return nullptr;
  const Json config = inputInfo(input, models, {});
  Json error;
  if (const Link* link = node.link(input.name)) {
    error = linkErrorOf(problem, *link, input, graph, catalogue);
  } else {
    const Json value(valueToJson(node.value(input)));
    if (value.is_array()) {
      error =
          errorOf("bad_linked_input",
                  "Bad linked input, must be a length-2 list of [node_id, slot_index]", input.name);
    } else if (config[1].contains("min")) {
      error = numberErrorOf(problem, value, input, config[1]);
    } else if (config[0].is_array()) {
      error = choiceErrorOf(node.value(input), input, config[0]);
    }
    if (!error.is_null()) error["extra_info"]["received_value"] = value;
  }
  if (!error.is_null())
    error["extra_info"]["input_config"] = config[0].size() > mostChoicesShown ? Json() : config;
  return error;
}

}  // namespace

Json nodeErrorOf(const Problem& problem, const Graph& graph, const NodeCatalogue& catalogue,
                 const ModelFolders& models) {
  const Node& node = graph.nodes.at(problem.node);
  const InputSpec* input = inputOf(*catalogue.find(node.type), problem.input, node);
  Json error =
      input != nullptr ? inputErrorOf(problem, node, *input, graph, catalogue, models) : Json();
  if (error.is_null())
    error = errorOf("custom_validation_failed", "Custom validation failed for node",
                    (problem.input.empty() ? "" : problem.input + " - ") + problem.message);
  error["extra_info"]["input_name"] = problem.input;
  return error;
}

}  // namespace gesso::server
