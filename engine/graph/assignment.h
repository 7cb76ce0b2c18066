#pragma once

#include <string_view>

#include "engine/graph/graph.h"

namespace gesso {

// Applies `NODE.INPUT=VALUE`, where NODE is an id or a title, or `PARAMETER=VALUE`. Throws an Error
// if the name matches nothing. A bad value is stored as it is, for validation to report.
void assign(Graph& graph, const NodeCatalogue& catalogue, std::string_view assignment);

}  // namespace gesso
