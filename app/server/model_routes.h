#pragma once

#include "app/server/http.h"
#include "engine/graph/node_spec.h"
#include "engine/library/model_folders.h"

namespace gesso::server {

// With no kind, it lists the kinds.
Answer listModels(const NodeCatalogue& catalogue, const ModelFolders& models,
                  const std::string& kind);
Answer listEmbeddings(const ModelFolders& models);
// The `__metadata__` of a safetensors file.
Answer viewMetadata(const NodeCatalogue& catalogue, const ModelFolders& models,
                    const std::string& kind, const std::string& name);

}  // namespace gesso::server
