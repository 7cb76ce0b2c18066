#include "app/cli/readiness.h"

#include "app/cli/fetch_model.h"
#include "app/cli/folders.h"
#include "app/cli/report.h"
#include "engine/graph/branch_problem.h"
#include "engine/jobs/preview/download_preview.h"

namespace gesso::cli {

bool awaitsDownload(const Problem& problem) {
  return mayStopARun(problem) && !problem.download.empty();
}

bool willBeDownloaded(const Problem& problem, const Options& options) {
  return awaitsDownload(problem) &&
         (isLinkedDownload(problem.download) ? options.downloadsLinked : options.download);
}

bool downloadMissing(std::span<const Problem> problems, const ModelCatalogue& downloads,
                     const ModelFolders& folders, const Options& options,
                     std::set<std::string>& fetched, const std::stop_token& stop) {
  std::vector<Problem> mendable;
  for (const Problem& problem : problems) {
    if (willBeDownloaded(problem, options)) {
      mendable.push_back(problem);
    } else if (problem.severity == Severity::Error) {
      return false;
    }
  }
  std::vector<const CatalogueModel*> wanted;
  for (const std::string& name : downloadsWantedBy(mendable)) {
    if (fetched.insert(name).second) wanted.push_back(downloads.find(name));
  }
  requireAllAvailable(wanted, folders.downloadFolder(), stop);
  for (const CatalogueModel* model : wanted) fetchModel(*model, folders.downloadFolder(), stop);
  return !wanted.empty();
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
