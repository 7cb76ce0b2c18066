#pragma once

#include <optional>

#include "engine/os/files.h"

namespace gesso {

// The file that lists a diffusers folder's components. A modular pipeline's has a name of its own.
// Nothing for any other folder.
inline std::optional<Path> pipelineIndexIn(const Path& folder) {
  for (const char* name : {"model_index.json", "modular_model_index.json"}) {
    std::error_code unreadable;
    if (std::filesystem::exists(folder / name, unreadable)) return folder / name;
  }
  return std::nullopt;
}

}  // namespace gesso
