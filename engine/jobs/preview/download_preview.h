#pragma once

#include <functional>
#include <span>
#include <stop_token>

#include "engine/graph/problem.h"
#include "engine/library/catalogue.h"
#include "engine/library/model_folders.h"
#include "engine/os/temporary_folder.h"

namespace gesso {

// The names of the downloads that would mend the errors, each once and in their order.
std::vector<std::string> downloadsWantedBy(std::span<const Problem> problems);

// A graph as it would be once its missing models were downloaded, made from their headers alone.
// Its files last as long as it does.
class DownloadPreview {
 public:
  using Listener = std::function<void(const CatalogueModel& beingAskedFor)>;

  // Asks the hub, and blocks. Throws Error or Cancelled.
  DownloadPreview(const Graph& graph, const NodeCatalogue& nodes, ModelFolders folders,
                  const ModelCatalogue& catalogue, const Path& inputFolder,
                  const std::stop_token& stop, const Listener& listener = {});

  // With their sizes and licences. They include the vocabularies that the headers showed a need of.
  const std::vector<CatalogueModel>& models() const { return models_; }
  std::uint64_t bytes() const;
  // What would still be wrong.
  const std::vector<Problem>& problems() const { return problems_; }
  // For a plan only: the weights in the last of them are holes.
  const ModelFolders& folders() const { return folders_; }

 private:
  TemporaryFolder headers_{"gesso-headers"};
  ModelFolders folders_;
  std::vector<CatalogueModel> models_;
  std::vector<Problem> problems_;
};

}  // namespace gesso
