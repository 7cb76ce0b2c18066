#pragma once

#include "engine/core/files.h"

namespace gesso {

using ByteSink = std::function<void(std::string_view bytes)>;

// As writeNewFile, for a file too large to hold: `produce` gives its bytes in pieces. If that
// throws, no file is left.
Path streamNewFile(const Path& folder, const std::function<std::string(int attempt)>& nameFor,
                   const std::function<void(const ByteSink& write)>& produce);

// Within one file system. False if the name is taken. Makes missing folders.
bool moveToNewName(const Path& from, const Path& to);

// By which writeError's message is known once it has come from another process.
inline constexpr std::string_view fullDiskWords = "the disk is full";

}  // namespace gesso
