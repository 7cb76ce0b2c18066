#pragma once

#include <string_view>

#include "engine/graph/graph.h"

namespace gesso {

// A wrong value stays as it is, for validation to report.
Value coercedIfValid(const InputSpec& input, const Value& value);

// The inputs that a name stands for: a parameter; `NODE.INPUT`, where NODE is an id or a title; an
// input that only one node has; or `prompt`, `negative` or `model`, if it is plain which that is.
// `catalogue` must have the graph's subgraphs. Throws an Error if it matches nothing.
std::vector<InputRef> inputsNamed(const Graph& graph, const NodeCatalogue& catalogue,
                                  const std::string& name);

// Applies `NAME=VALUE`.
void assign(Graph& graph, const NodeCatalogue& catalogue, std::string_view assignment);

}  // namespace gesso
