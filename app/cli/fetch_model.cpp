#include "app/cli/fetch_model.h"

#include "app/cli/progress_line.h"
#include "app/cli/terminal.h"
#include "engine/library/downloads/download.h"
#include "engine/library/downloads/look_up.h"
#include "engine/os/locations.h"

namespace gesso::cli {
namespace {

class DownloadDisplay {
 public:
  explicit DownloadDisplay(const CatalogueModel& model) : model_(model) {
    line_.showActivity("Asking the hub");
  }

  void update(const DownloadProgress& progress) {
    if (progress.waiting) {
      line_.show("Waiting", 0, "another process is getting " + model_.name);
      return;
    }
    if (progress.retrySeconds > 0) {
      line_.show(
          "Waiting", 0,
          formatted("the hub is busy; trying again in {}", formatSeconds(progress.retrySeconds)));
      return;
    }
    if (progress.file.empty()) return;
    const std::string label = (progress.verifying ? "Verifying " : "Getting ") + progress.file;
    // The rate counts only this stretch, not what an earlier attempt left.
    if (label != label_ || progress.doneBytes < startBytes_) {
      label_ = label;
      startBytes_ = progress.doneBytes;
      stretch_ = {};
    }
    const auto done = static_cast<double>(progress.doneBytes);
    const auto total = static_cast<double>(std::max<std::uint64_t>(progress.totalBytes, 1));
    std::string detail =
        formatBytes(progress.doneBytes) + " of " + formatBytes(progress.totalBytes);
    if (!progress.verifying && stretch_.seconds() > 1 && progress.doneBytes > startBytes_) {
      const double rate = (done - static_cast<double>(startBytes_)) / stretch_.seconds();
      detail += formatted(", {}/s, {} left", formatBytes(static_cast<std::uint64_t>(rate)),
                          formatSeconds((total - done) / rate));
    }
    line_.show(label, done / total, detail);
  }

 private:
  const CatalogueModel& model_;
  ProgressLine line_;
  std::string label_;
  std::uint64_t startBytes_ = 0;
  Stopwatch stretch_;
};

Error withSelfTestOffer(const HubUnavailable& error) {
  return runFailed("{} Meanwhile, the self-test needs no download: `gesso render {}`.",
                   error.what(), (resourceFolder() / "workflows/hello.gesso.json").string());
}

}  // namespace

void requireAllAvailable(std::span<const CatalogueModel* const> models, const Path& modelsFolder,
                         const std::stop_token& stop) {
  if (models.size() < 2) return;
  try {
    DownloadDisplay display(*models.front());
    requireDownloadable(
        models, modelsFolder, [&](const DownloadProgress& progress) { display.update(progress); },
        stop);
  } catch (const HubUnavailable& error) {
    throw withSelfTestOffer(error);
  }
}

void fetchModel(const CatalogueModel& model, const Path& modelsFolder,
                const std::stop_token& stop) {
  const CatalogueModel known = lookUp(model, stop);
  say(formatted("Getting {} ({}) from {} into {}. Licence: {}.", model.title, known.sizeText(),
                model.repository, modelsFolder.string(), known.licenceText()));
  try {
    DownloadDisplay display(model);
    downloadModel(
        model, modelsFolder, [&](const DownloadProgress& progress) { display.update(progress); },
        stop);
  } catch (const HubUnavailable& error) {
    throw withSelfTestOffer(error);
  } catch (const Cancelled&) {
    say("What has arrived is kept, and the same command resumes.");
    throw;
  }
}

}  // namespace gesso::cli
