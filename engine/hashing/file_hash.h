#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "engine/core/files.h"

namespace gesso {

// Called every few megabytes; it may throw to stop the work.
using HashProgress = std::function<void(std::uint64_t bytesDone)>;

// To the file's end, if that comes first.
struct FilePart {
  std::uint64_t first = 0;
  std::uint64_t count = UINT64_MAX;
  bool operator==(const FilePart&) const = default;
};

// In lower-case hex.
std::string sha256OfFile(const Path& path, const HashProgress& progress = {}, FilePart range = {});

// The same, remembered in the cache folder until the file changes.
std::string cachedSha256OfFile(const Path& path, const HashProgress& progress = {},
                               FilePart range = {});

// Only if it is in that cache.
std::optional<std::string> knownSha256OfFile(const Path& path, FilePart range = {});

}  // namespace gesso
