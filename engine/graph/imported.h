#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

// What a graph remembers of the ComfyUI workflow that it came from. It is all in `unknown` fields.
namespace gesso {

// Of a node whose type Gesso lacks: its `inputs`, `outputs` and `widgets_values`.
inline constexpr const char* placeholderField = "placeholder";
// Of a graph, node, placement, group or parameter: whatever else ComfyUI is to get back.
inline constexpr const char* comfyField = "comfy";

inline constexpr std::size_t mostSockets = 1000;
inline constexpr int optionalSocketShape = 7;

// A placeholder's sockets, with their names and types, in the file's order. Nothing for other
// nodes, and for those from a prompt, which records none.
std::optional<NodeSpec> placeholderSpec(const Node& node);
// A placeholder's values that only its type could name.
std::vector<Value> unnamedValues(const Node& node);

// The value under a link, which ComfyUI uses if the link brings none.
std::optional<Value> coveredValue(const Node& node, const std::string& input);

// What `%NAME.input%` calls the node: its type, unless it was given another name.
std::string referenceName(const Node& node);

// The colour of the node's title bar as CSS has it, mostly #rgb. Empty if it has none.
std::string nodeColor(const Placement& place);

// Where ComfyUI has an input of a subgraph among the others, and what it takes.
struct KeptSocket {
  int order = -1;
  std::string type;
};
KeptSocket keptSocket(const Parameter& parameter);

}  // namespace gesso
