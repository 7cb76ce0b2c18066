#pragma once

#include <span>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/problem.h"
#include "engine/library/catalogue.h"
#include "engine/library/model_folders.h"

namespace gesso {

// All that validate() reports, and what the models' headers show: a missing or damaged file, one of
// the wrong kind or family, or a wired output that the file lacks. It reads the disk, so the studio
// calls it off its main thread. It looks for images only if it has an `inputFolder`.
std::vector<Problem> checkGraph(const Graph& graph, const NodeCatalogue& nodes,
                                const ModelFolders& folders, const ModelCatalogue& downloads,
                                std::span<const NodeId> targets = {}, const Path& inputFolder = {});

}  // namespace gesso
