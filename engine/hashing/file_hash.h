#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "engine/core/files.h"

namespace gesso {

// Called every few megabytes; it may throw to stop the work.
using HashProgress = std::function<void(std::uint64_t bytesDone)>;

// Lower-case hex SHA-256 of the whole file.
std::string sha256OfFile(const Path& path, const HashProgress& progress = {});

// The same, remembered in the cache folder until the file changes.
std::string cachedSha256OfFile(const Path& path, const HashProgress& progress = {});

}  // namespace gesso
