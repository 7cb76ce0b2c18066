#pragma once

#include "engine/core/files.h"

namespace gesso {

using ByteSink = std::function<void(std::string_view bytes)>;

// As writeNewFile, for a file too large to hold: `produce` gives its bytes in pieces. If that
// throws, no file is left.
Path streamNewFile(const Path& folder, const std::function<std::string(int attempt)>& nameFor,
                   const std::function<void(const ByteSink& write)>& produce);

}  // namespace gesso
