#pragma once

#include <optional>
#include <string>

#include "engine/library/model_folders.h"

namespace gesso {

inline constexpr const char* wildcardsKind = "wildcards";

// The text of wildcards/NAME.txt, or else of the files that NAME fits as a pattern, at the top or
// in any subfolder. Nothing if there are none. Throws an Error if the name leads elsewhere or the
// text is too large.
std::optional<std::string> readWildcard(const ModelFolders& folders, const std::string& name);

}  // namespace gesso
