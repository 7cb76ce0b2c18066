#pragma once

#include <optional>
#include <string>

#include "engine/library/model_folders.h"

namespace gesso {

inline constexpr const char* wildcardsKind = "wildcards";

// The text of wildcards/NAME.txt, or nothing if no models folder has it. Throws an Error if the
// name leads elsewhere or the file is too large.
std::optional<std::string> readWildcard(const ModelFolders& folders, const std::string& name);

}  // namespace gesso
