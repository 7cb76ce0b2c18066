#include "engine/library/tiny_autoencoders.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/core/text.h"

namespace gesso {

std::optional<Path> findTinyCoder(const ModelFolders& folders, std::string_view name,
                                  std::string_view half) {
  for (const Path& path : folders.list("vae_approx").paths) {
    if (lowerAscii(path.filename().string()).starts_with(formatted("{}_{}", name, half)))
      return path;
  }
  return std::nullopt;
}

void addTinyAutoencoders(const ModelFolders& folders, ModelListing& vaes) {
  for (const TinyAutoencoder& kind : tinyAutoencoders) {
    const auto decoder = findTinyCoder(folders, kind.name, "decoder");
    if (!decoder || !findTinyCoder(folders, kind.name, "encoder")) continue;
    const auto place = std::ranges::lower_bound(vaes.names, std::string(kind.name));
    vaes.paths.insert(vaes.paths.begin() + (place - vaes.names.begin()), *decoder);
    vaes.names.emplace(place, kind.name);
  }
}

}  // namespace gesso
