#include "engine/library/embedding_files.h"

#include <array>

#include "engine/core/text.h"

namespace gesso {

EmbeddingFiles embeddingsIn(const ModelFolders& folders) {
  const ModelListing listing = folders.list("embeddings");
  EmbeddingFiles files;
  for (std::size_t i = 0; i < listing.names.size(); ++i) files[listing.names[i]] = listing.paths[i];
  return files;
}

std::optional<Path> findEmbedding(const EmbeddingFiles& files, const std::string& name) {
  const std::string stem = replaceAll(name, "\\", "/");
  const std::array extensions{"", ".safetensors", ".pt", ".bin"};
  for (const char* extension : extensions) {
    if (const auto found = files.find(stem + extension); found != files.end()) return found->second;
  }
  for (const char* extension : extensions) {
    const std::string ending = lowerAscii("/" + stem + extension);
    for (const auto& [listed, path] : files) {
      if (lowerAscii("/" + listed).ends_with(ending)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace gesso
