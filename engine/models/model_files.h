#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/core/files.h"
#include "engine/formats/safetensors.h"

namespace gesso {

using HeaderPtr = std::shared_ptr<const SafetensorsHeader>;

// A model as it lies on disk, known by its headers alone.
struct ModelFiles {
  Path path;
  HeaderPtr checkpoint;                         // A single file,
  std::string pipeline;                         // or a diffusers folder's class
  std::map<std::string, HeaderPtr> components;  // and its weights by subfolder.
};

// `path` is a safetensors file or a diffusers folder.
ModelFiles readModelFiles(const Path& path);

// The files that hold the model's weights, and for a folder its configs too if `withConfigs`.
std::vector<Path> filesOfModel(const Path& path, bool withConfigs);

}  // namespace gesso
