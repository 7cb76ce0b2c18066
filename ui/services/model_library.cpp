#include "ui/services/model_library.h"

#include <QDeadlineTimer>
#include <algorithm>

#include "engine/library/folder_layout.h"
#include "engine/library/linked_models.h"
#include "engine/library/settings.h"
#include "engine/os/locations.h"
#include "ui/document/qt_text.h"

namespace gesso::ui {

using Phase = DownloadState::Phase;

double DownloadState::share() const {
  if (progress.totalBytes == 0) return 0;
  return std::min(
      static_cast<double>(progress.doneBytes) / static_cast<double>(progress.totalBytes), 1.0);
}

QString DownloadState::progressText() const {
  if (phase == Phase::Queued) return ModelLibrary::tr("Waiting for the download before it");
  if (progress.waiting) return ModelLibrary::tr("Waiting for another Gesso that is downloading it");
  if (progress.retrySeconds > 0)
    return ModelLibrary::tr("The hub is busy. Trying again in %1 s").arg(progress.retrySeconds);
  if (progress.verifying) return ModelLibrary::tr("Checking %1").arg(toQt(progress.file));
  if (progress.totalBytes == 0) return toQt(formatBytes(progress.doneBytes));
  return ModelLibrary::tr("%1 of %2")
      .arg(toQt(formatBytes(progress.doneBytes)), toQt(formatBytes(progress.totalBytes)));
}

ModelLibrary::ModelLibrary(std::vector<Path> chosenFolders, const NodeCatalogue& nodes)
    : chosenFolders_(std::move(chosenFolders)), indexFile_(cacheFolder() / "model-index.json") {
  try {
    savedFolders_ = savedModelFolders();
  } catch (const Error& error) {
    faults_ << error.what();
  }
  folders_ = ModelFolders::standard(chosenFolders_, savedFolders_);
  try {
    downloads_ = ModelCatalogue::builtin();
  } catch (const Error& error) {
    faults_ << error.what();
  }
  for (const CatalogueModel& model : downloads_.models())
    downloadStates_[model.name].progress.totalBytes = model.bytes();
  for (const NodeSpec& spec : nodes.specs()) {
    for (const InputSpec& input : spec.inputs) {
      if (input.kind == InputKind::ModelName) names_.try_emplace(input.modelFolder);
    }
  }
  connect(&downloader_, &Downloader::ended, this, &ModelLibrary::endDownload);
  connect(&downloader_, &Downloader::progressed, this, [this](const DownloadProgress& progress) {
    downloadStates_.at(queue_.front()->name).progress = progress;
    emit downloadProgressed(queue_.front());
  });
  rescan();
}

QString ModelLibrary::describe(const std::string& kind, const std::string& name) const {
  const auto key = [](const LibraryModel& model) { return std::tie(model.kind, model.name); };
  const auto found = std::ranges::lower_bound(contents_.models, std::tie(kind, name), {}, key);
  if (found == contents_.models.end() || key(*found) != std::tie(kind, name)) return {};
  return found->facts ? describe(*found->facts) : QString();
}

QString ModelLibrary::describe(const ModelFacts& facts) {
  QString summary = toQt(facts.summary());
  if (facts.fault.empty()) return summary;
  return (facts.precision.empty() ? tr("%1 · cannot be read") : tr("%1 · not supported"))
      .arg(summary);
}

void ModelLibrary::rescan() {
  scanIsStale_ = std::exchange(isScanning_, true);
  if (scanIsStale_) return;
  std::vector<std::string> kinds;
  kinds.reserve(names_.size());
  for (const auto& [kind, known] : names_) kinds.push_back(kind);
  std::vector<CatalogueModel> offers = downloads_.models();
  for (const auto& [name, model] : linked_) offers.push_back(model);
  const ModelCatalogue sought(std::move(offers));
  background_.run([this, folders = folders_, kinds,
                   sought] { return scanLibrary(folders, kinds, sought, index()); },
                  [this, sought](const LibraryScan& scan) {
                    isScanning_ = false;
                    if (scanIsStale_) {
                      rescan();
                    } else {
                      takeScan(scan, sought);
                    }
                  });
}

void ModelLibrary::takeScan(const LibraryScan& scan, const ModelCatalogue& sought) {
  contents_ = scan;
  for (auto& [kind, known] : names_) known.clear();
  for (const LibraryModel& model : scan.models) names_[model.kind].push_back(model.name);
  for (const CatalogueModel& model : sought.models()) {
    DownloadState& state = downloadStates_.at(model.name);
    if (state.isActive()) continue;
    const auto kept = scan.keptBytes.find(model.name);
    if (kept == scan.keptBytes.end()) {
      state = {.phase = Phase::Installed, .progress = state.progress};
    } else {
      state.phase = Phase::Offered;
      state.progress.doneBytes = kept->second;
    }
  }
  emit scanned();
  indexMore();
}

// In short rounds, so that facts appear as they come and a rescan or a quit never waits long.
void ModelLibrary::indexMore() {
  std::vector<std::pair<Path, std::string>> unknown;
  for (const LibraryModel& model : contents_.models) {
    if (!model.facts) unknown.emplace_back(model.path, model.kind);
  }
  if (unknown.empty() || std::exchange(isIndexing_, true)) return;
  using Learnt = std::map<std::string, ModelFacts>;
  background_.run(
      [this, unknown = std::move(unknown)] {
        const QDeadlineTimer round(std::chrono::milliseconds(200));
        Learnt learnt;
        for (const auto& [path, kind] : unknown) {
          learnt[path] = index().learn(path, kind);
          if (round.hasExpired()) break;
        }
        index().save();
        return learnt;
      },
      [this](const Learnt& learnt) {
        for (LibraryModel& model : contents_.models) {
          const auto found = learnt.find(model.path.native());
          if (found != learnt.end()) model.facts = found->second;
        }
        isIndexing_ = false;
        emit indexed();
        indexMore();
      });
}

ModelIndex& ModelLibrary::index() { return index_ ? *index_ : index_.emplace(indexFile_); }

void ModelLibrary::addFolder(const Path& picked) {
  const Path root = normalFolder(picked);
  const FolderLayout layout(root);
  if (!layout.isRecognised()) {
    throw badInput(
        "{} has no checkpoints, loras or other folder of models in it, and no "
        "extra_model_paths.yaml. Choose the folder of {}, or its models folder.",
        picked.string(), knownLaunchers);
  }
  const Path folder = layout.modelsFolder().empty() ? root : layout.modelsFolder();
  std::vector<Path> saved = savedModelFolders();
  if (std::ranges::find(saved, folder, normalFolder) == saved.end()) saved.push_back(folder);
  useSavedFolders(std::move(saved));
}

bool ModelLibrary::canRemoveFolder(const Path& root) const {
  const std::vector<Path> fixed = ModelFolders::standard(chosenFolders_, {}).roots();
  return std::ranges::find(savedFolders_, root, normalFolder) != savedFolders_.end() &&
         std::ranges::find(fixed, root) == fixed.end();
}

void ModelLibrary::removeFolder(const Path& root) {
  std::vector<Path> saved = savedModelFolders();
  std::erase_if(saved, [&](const Path& folder) { return normalFolder(folder) == root; });
  useSavedFolders(std::move(saved));
}

void ModelLibrary::useSavedFolders(std::vector<Path> saved) {
  saveModelFolders(saved);
  savedFolders_ = std::move(saved);
  folders_ = ModelFolders::standard(chosenFolders_, savedFolders_);
  rescan();
}

void ModelLibrary::offerLinkedModels(const Graph& graph) {
  bool hasChanged = false;
  for (const LinkedModel& linked : linkedModelsOf(graph)) {
    if (!linked.download) continue;
    CatalogueModel& model = linked_[linked.download->name];
    DownloadState& state = downloadStates_[linked.download->name];
    if (model == *linked.download || state.isActive()) continue;
    model = *linked.download;
    state = {};
    hasChanged = true;
  }
  if (hasChanged) rescan();
}

const CatalogueModel* ModelLibrary::findDownload(const std::string& name) const {
  const auto linked = linked_.find(name);
  return linked != linked_.end() ? &linked->second : downloads_.find(name);
}

const DownloadState& ModelLibrary::downloadState(const CatalogueModel& model) const {
  return downloadStates_.at(model.name);
}

void ModelLibrary::download(const CatalogueModel& model) {
  DownloadState& state = downloadStates_.at(model.name);
  if (state.isActive()) return;
  state = {.phase = Phase::Queued, .progress = state.progress};
  queue_.push_back(&model);
  if (queue_.size() == 1) {
    startNextDownload();
  } else {
    emit downloadChanged(&model);
  }
}

void ModelLibrary::cancelDownload(const CatalogueModel& model) {
  DownloadState& state = downloadStates_.at(model.name);
  if (state.phase == Phase::Running) downloader_.cancel();
  if (state.phase != Phase::Queued) return;
  std::erase(queue_, &model);
  state.phase = Phase::Offered;
  emit downloadChanged(&model);
}

void ModelLibrary::startNextDownload() {
  if (queue_.empty()) return;
  downloadStates_.at(queue_.front()->name).phase = Phase::Running;
  downloader_.start(*queue_.front(), folders_);
  emit downloadChanged(queue_.front());
}

void ModelLibrary::endDownload(DownloadEnd end, const QString& message) {
  const CatalogueModel* model = queue_.front();
  queue_.pop_front();
  DownloadState& state = downloadStates_.at(model->name);
  state = {
      .phase = end == DownloadEnd::Done ? Phase::Installed : Phase::Offered,
      .progress = {.doneBytes = state.progress.doneBytes, .totalBytes = state.progress.totalBytes}};
  if (end == DownloadEnd::Failed || end == DownloadEnd::HubUnavailable) {
    state.failure = end;
    state.failureMessage = message;
  }
  startNextDownload();
  emit downloadChanged(model);
  rescan();
}

}  // namespace gesso::ui
