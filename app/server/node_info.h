#pragma once

#include "engine/core/json.h"
#include "engine/graph/node_spec.h"
#include "engine/library/model_folders.h"

namespace gesso::server {

// ComfyUI's /object_info, with the files that are there now. Of every node unless a type is named.
OrderedJson nodeInfo(const NodeCatalogue& catalogue, const ModelFolders& models,
                     const Path& inputFolder, const std::string& type);

}  // namespace gesso::server
