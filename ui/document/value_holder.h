#pragma once

#include <optional>

#include "engine/graph/subgraphs.h"

namespace gesso::ui {

// An input as the user sees it: on a node of the graph at the end of `trail`.
struct PlacedInput {
  NodePath trail;
  InputRef input;
};

// Where the value that a run gives `flatInput` is written: there, on the subgraph's node that
// exposes it, or on a primitive that drives it.
std::optional<PlacedInput> holderOfValue(const Graph& root, const InputRef& flatInput);

// The outermost node that shows `flatInput`: its own, or one that stands for its subgraph.
NodeId nodeThatShows(const Graph& root, const InputRef& flatInput);

// What is written at a holder. Nothing if it has its default.
std::optional<Value> valueAt(const Graph& root, const PlacedInput& holder);
// The title of the subgraph that it is in. Empty in the root.
std::string subgraphAt(const Graph& root, const PlacedInput& holder);

// The name under which `graph` exposes `input`. Empty if it does not.
std::string exposedName(const Graph& graph, const InputRef& input);

}  // namespace gesso::ui
