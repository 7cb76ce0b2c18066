#include "app/cli/readiness.h"

#include <set>

#include "app/cli/fetch_model.h"
#include "app/cli/folders.h"
#include "app/cli/report.h"

namespace gesso::cli {

bool awaitsDownload(const Problem& problem) {
  return problem.severity == Severity::Error && !problem.download.empty();
}

bool downloadMissing(std::span<const Problem> problems, const ModelFolders& folders,
                     const Options& options, const std::stop_token& stop) {
  if (!options.download) return false;
  std::set<std::string> names;
  for (const Problem& problem : problems) {
    if (awaitsDownload(problem)) {
      names.insert(problem.download);
    } else if (problem.severity == Severity::Error) {
      return false;
    }
  }
  const ModelCatalogue catalogue = ModelCatalogue::builtin();
  std::vector<const CatalogueModel*> wanted;
  wanted.reserve(names.size());
  for (const std::string& name : names) wanted.push_back(catalogue.find(name));
  requireAllAvailable(wanted, folders.downloadFolder(), stop);
  for (const CatalogueModel* model : wanted) fetchModel(*model, folders.downloadFolder(), stop);
  return !names.empty();
}

void checkOutputFolder(const Options& options, Report& report) {
  const std::optional<std::string> cause = whyUnwritable(options.outputPath());
  if (!cause) return;
  report.add(
      {.message = formatted("Cannot save pictures in {}: {}. Choose another folder with --out.",
                            options.outputPath().string(), *cause)});
  report.fail(JobStatus::BadInput);
}

}  // namespace gesso::cli
