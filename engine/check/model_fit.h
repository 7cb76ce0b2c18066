#pragma once

#include <map>

#include "engine/check/check.h"
#include "engine/models/model_files.h"

namespace gesso {

// Those of the files that each node loads.
using NodeHeaders = std::map<NodeId, std::vector<HeaderPtr>>;

// Matches each LoRA of a flat graph to the model that its wires come from. A whole match gives a
// note, a partial one a warning, and the wrong family an error.
std::vector<NodeNote> checkLoras(const Graph& graph, const NodeCatalogue& nodes,
                                 const NodeHeaders& headers, std::vector<Problem>& problems);

}  // namespace gesso
