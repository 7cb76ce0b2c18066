#pragma once

#include "engine/graph/graph.h"

namespace gesso {

// As catalogueFor(), but of `catalogue` it has only the types that `root` uses. Copying every
// declaration takes longer than a pass over a usual graph, and a job makes several.
NodeCatalogue usedCatalogueFor(const Graph& root, const NodeCatalogue& catalogue);

}  // namespace gesso
