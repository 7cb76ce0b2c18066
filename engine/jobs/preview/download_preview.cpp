#include "engine/jobs/preview/download_preview.h"

#include <algorithm>
#include <utility>

#include "engine/check/check.h"
#include "engine/core/text.h"
#include "engine/graph/branch_problem.h"
#include "engine/library/downloads/look_up.h"
#include "engine/library/linked_models.h"

namespace gesso {

std::vector<std::string> downloadsWantedBy(std::span<const Problem> problems) {
  std::vector<std::string> names;
  for (const Problem& problem : problems) {
    if (mayStopARun(problem) && !problem.download.empty() &&
        std::ranges::count(names, problem.download) == 0)
      names.push_back(problem.download);
  }
  return names;
}

DownloadPreview::DownloadPreview(const Graph& graph, const NodeCatalogue& nodes,
                                 ModelFolders folders, const ModelCatalogue& catalogue,
                                 const Path& inputFolder, const std::stop_token& stop,
                                 const Listener& listener)
    : folders_(std::move(folders)) {
  std::vector<Path> roots = folders_.roots();
  roots.push_back(headers_.path());
  folders_ = ModelFolders(std::move(roots));
  const ModelCatalogue downloads = withLinkedModels(catalogue, graph);
  // Only a text encoder's header tells which vocabulary it needs, so this may take two rounds.
  for (bool hasGrown = true; std::exchange(hasGrown, false);) {
    problems_ = checkGraph(graph, nodes, folders_, catalogue, {}, inputFolder);
    for (const std::string& name : downloadsWantedBy(problems_)) {
      if (std::ranges::count(models_, name, &CatalogueModel::name) > 0) continue;
      const CatalogueModel& model = *downloads.find(name);
      if (listener) listener(model);
      models_.push_back(fetchHeaders(model, headers_.path(), stop));
      hasGrown = true;
    }
  }
  for (Problem& problem : problems_)
    problem.message = replaceAll(std::move(problem.message), headers_.path().string() + "/", "");
}

std::uint64_t DownloadPreview::bytes() const {
  std::uint64_t total = 0;
  for (const CatalogueModel& model : models_) total += model.bytes();
  return total;
}

}  // namespace gesso
