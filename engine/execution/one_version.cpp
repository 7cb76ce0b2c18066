#include "engine/execution/one_version.h"

#include "engine/execution/job_files.h"
#include "engine/weights/mapping_guard.h"

namespace gesso {
namespace {

void dropAllThatWasRead(Workshop& workshop) {
  workshop.residency.graphs().clear();
  workshop.residency.evictAll("a file changed", "");
  workshop.results.dropIdle();
  clearMappingFault();
}

}  // namespace

void runOnOneVersion(Workshop& workshop, JobContext& context, JobFinished& report,
                     const std::stop_token& stop, const std::function<void()>& run) {
  constexpr int mostTries = 3;
  if (hasMappingFault()) dropAllThatWasRead(workshop);
  const std::size_t earlierOutputs = context.outputs.size();
  for (int tries = 1;; ++tries) {
    context.files =
        std::make_shared<JobFiles>(context.job, workshop.registry.catalogue(), workshop.hasher);
    try {
      run();
      break;
    } catch (const std::exception& failure) {
      const std::optional<Error> damage = context.files->damage();
      if (!damage && dynamic_cast<const FileChanged*>(&failure) == nullptr) throw;
      dropAllThatWasRead(workshop);
      if (stop.stop_requested()) throw Cancelled();
      if (damage) throw Error(*damage);
      const bool hasSaved =
          context.outputs.size() > earlierOutputs || !context.later.writes.empty();
      if (hasSaved || tries == mostTries) throw;
    }
  }
  if (!context.job.recordsFiles) return;
  report.files = context.files->records([&](std::uint64_t) {
    ++workshop.blocksStarted;  // A sign of life.
    if (stop.stop_requested()) throw Cancelled();
  });
}

}  // namespace gesso
