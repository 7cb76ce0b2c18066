#pragma once

#include "engine/core/json.h"
#include "engine/graph/problem.h"
#include "engine/library/model_folders.h"

namespace gesso::server {

// One entry of ComfyUI's `node_errors`. Clients act on its `type`, such as value_not_in_list.
Json nodeErrorOf(const Problem& problem, const Graph& graph, const NodeCatalogue& catalogue,
                 const ModelFolders& models);

}  // namespace gesso::server
