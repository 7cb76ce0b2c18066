#include "engine/library/wildcards.h"

#include "engine/core/text.h"

namespace gesso {

std::optional<std::string> readWildcard(const ModelFolders& folders, const std::string& name) {
  constexpr std::uint64_t largestFileBytes = 16 << 20;
  const std::string file = name + ".txt";
  if (!confinedPath(file)) {
    throw badInput("The wildcard {} is outside the wildcards folders. Copy its file into one.",
                   inQuotes(name));
  }
  const auto path = folders.find(wildcardsKind, file);
  if (!path) return std::nullopt;
  return decodeText(readFile(*path, largestFileBytes), path->string());
}

}  // namespace gesso
