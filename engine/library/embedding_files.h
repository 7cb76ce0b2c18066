#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/library/model_folders.h"

namespace gesso {

using EmbeddingFiles = std::map<std::string, Path>;

EmbeddingFiles embeddingsIn(const ModelFolders& folders);

// As in ComfyUI, a name may leave out its extension and the folders above it. One that was written
// on Windows may also have backslashes and other letter case.
std::optional<Path> findEmbedding(const EmbeddingFiles& files, const std::string& name);

}  // namespace gesso
