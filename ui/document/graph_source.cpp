#include "ui/document/graph_source.h"

#include "engine/core/locations.h"
#include "engine/formats/graph_file.h"
#include "engine/formats/native_graph.h"
#include "engine/formats/png_text.h"

namespace gesso::ui {

Path starterFolder() { return resourceFolder() / "workflows"; }

bool isStarter(const Path& path) {
  std::error_code missing;
  return std::filesystem::equivalent(path.parent_path(), starterFolder(), missing);
}

GraphSource readGraphSource(const Path& path) {
  const std::string bytes = readFile(path, largestGraphFileBytes);
  Graph graph = parseGraph(bytes, path.string());
  const Path absolute = std::filesystem::absolute(path);
  const bool native = !isPng(bytes) && isNativeGraph(parseJson(bytes, path.string()));
  return {std::move(graph), {.path = absolute, .writable = native && !isStarter(absolute)}};
}

}  // namespace gesso::ui
