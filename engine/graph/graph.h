#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph/node_spec.h"
#include "engine/graph/value.h"

namespace gesso {

using NodeId = std::string;

// Puts "2" before "10".
struct NodeOrder {
  bool operator()(const NodeId& a, const NodeId& b) const {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  }
};

// Fields that this version does not know, kept so that a save loses nothing.
using UnknownFields = std::map<std::string, RawJson>;

struct Link {
  NodeId node;
  int output = 0;
  bool operator==(const Link&) const = default;
};

using Binding = std::variant<Value, Link>;

enum class NodeMode : std::uint8_t {
  Normal,
  Muted,     // Neither it nor anything that needs it runs.
  Bypassed,  // Each output gives what its input of that type was given.
};

struct Node {
  std::string type;
  std::string title;                      // Empty unless the user named it.
  std::map<std::string, Binding> inputs;  // An absent value takes its declared default.
  NodeMode mode = NodeMode::Normal;
  UnknownFields unknown;

  const Link* link(const std::string& input) const;
  // The literal as stored, else the input's default.
  const Value& value(const InputSpec& input) const;
  bool operator==(const Node&) const = default;
};

struct InputRef {
  NodeId node;
  std::string input;
  bool operator==(const InputRef&) const = default;
};

// A name for one or more inputs, so that a graph can be set without knowing its nodes.
struct Parameter {
  std::vector<InputRef> targets;
  UnknownFields unknown;
  bool operator==(const Parameter&) const = default;
};

// What the editor does to a seed that a run has used, before the next run.
enum class SeedControl : std::uint8_t { Fixed, Increment, Decrement, Random };

struct Placement {
  double x = 0;
  double y = 0;
  double width = 0;  // 0: as its contents need.
  double height = 0;
  bool collapsed = false;
  std::map<std::string, SeedControl> seeds;  // By input. Those left out are fixed.
  UnknownFields unknown;
  bool operator==(const Placement&) const = default;
};

// A titled frame. It holds whatever nodes lie inside it.
struct Group {
  std::string title;
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
  std::string color;  // #rrggbb, or empty.
  UnknownFields unknown;
  bool operator==(const Group&) const = default;
};

struct Layout {
  std::map<NodeId, Placement, NodeOrder> nodes;  // May lack nodes: prompt graphs have no layout.
  std::vector<Group> groups;
  UnknownFields unknown;
  bool operator==(const Layout&) const = default;
};

// An output of a subgraph.
struct Outlet {
  std::string name;
  Link source;
  bool operator==(const Outlet&) const = default;
};

struct Graph {
  std::string title;
  std::map<std::string, Parameter> parameters;
  std::map<NodeId, Node, NodeOrder> nodes;
  Layout layout;
  // Graphs that any node here or in them may stand for, by title. Their parameters are that node's
  // inputs, and their outlets its outputs. They have no subgraphs of their own.
  std::vector<Graph> subgraphs;
  std::vector<Outlet> outlets;
  UnknownFields unknown;

  const Node* find(const NodeId& id) const;
  const Graph* subgraph(std::string_view name) const;
  Graph* subgraph(std::string_view name);
  NodeId unusedId() const;
  bool operator==(const Graph&) const = default;
};

// A node of this type with every value at its default.
Node freshNode(const NodeSpec& spec);

// `node 3 (KSampler)`, or with its title `node 6 "Prompt" (CLIPTextEncode)`.
std::string describeNode(const Graph& graph, const NodeId& id);

}  // namespace gesso
