#pragma once

#include <string_view>

#include "engine/graph/graph.h"

// Nodes that only route, hold a value or explain. flatten() resolves them, so none reaches the
// engine.
namespace gesso {

inline constexpr const char* rerouteType = "Reroute";
inline constexpr const char* noteType = "Note";
// The one input of a reroute or a primitive.
inline constexpr const char* valueInput = "value";
// Of a socket that takes or gives whatever it is connected to.
inline constexpr const char* anyType = "*";

const std::vector<NodeSpec>& wiringNodes();
bool isPrimitive(std::string_view nodeType);

bool typeFits(std::string_view given, std::string_view taken);

// What `link` carries, through any reroutes. anyType if that is not known.
std::string carriedType(const Graph& graph, const NodeCatalogue& catalogue, const Link& link);

}  // namespace gesso
