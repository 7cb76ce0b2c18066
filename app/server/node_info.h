#pragma once

#include "engine/core/json.h"
#include "engine/graph/node_spec.h"
#include "engine/library/model_folders.h"

namespace gesso::server {

// ComfyUI's /object_info, with the files that are there now. Of every node unless a type is named.
OrderedJson nodeInfo(const NodeCatalogue& catalogue, const ModelFolders& models,
                     const Path& inputFolder, const std::string& type);

// One input as that lists it: its type or its choices, then its options.
Json inputInfo(const InputSpec& input, const ModelFolders& models, const Path& inputFolder);

}  // namespace gesso::server
