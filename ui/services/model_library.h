#pragma once

#include <QObject>
#include <QStringList>
#include <deque>
#include <map>

#include "engine/graph/graph.h"
#include "ui/services/background.h"
#include "ui/services/downloader.h"
#include "ui/services/library_scan.h"

namespace gesso::ui {

struct DownloadState {
  enum class Phase : std::uint8_t { Offered, Queued, Running, Installed };

  Phase phase = Phase::Offered;
  DownloadProgress progress;  // While it is only offered, what earlier attempts left.
  std::optional<DownloadEnd> failure;
  QString failureMessage;

  bool isActive() const { return phase == Phase::Queued || phase == Phase::Running; }
  // From 0 to 1.
  double share() const;
  // "1.2 GiB of 2.0 GiB", or what it is waiting for.
  QString progressText() const;
};

// The models on disk, as last scanned, and those that can be downloaded.
class ModelLibrary : public QObject {
  Q_OBJECT

 public:
  ModelLibrary(std::vector<Path> chosenFolders, const NodeCatalogue& nodes);

  const ModelFolders& folders() const { return folders_; }
  const ModelCatalogue& downloads() const { return downloads_; }
  const std::vector<std::string>& names(const std::string& kind) const { return names_.at(kind); }
  // Why the settings or the catalogue could not be read. The library works without them.
  const QStringList& faults() const { return faults_; }

  // It has no folders until the first scan ends.
  const LibraryScan& contents() const { return contents_; }
  // Its kind, size and precision, and a last word if Gesso cannot use it. Empty until it is
  // indexed.
  QString describe(const std::string& kind, const std::string& name) const;
  static QString describe(const ModelFacts& facts);

  void rescan();
  // Remembers a models folder, given it, its parent or one of its kinds. Throws an Error.
  void addFolder(const Path& picked);
  // Whether addFolder put it there.
  bool canRemoveFolder(const Path& root) const;
  // Only forgets it. Throws an Error.
  void removeFolder(const Path& root);

  // Lets download() fetch the files that this graph links to, in place of an earlier graph's of the
  // same names.
  void offerLinkedModels(const Graph& graph);
  // One of those or of downloads(), or null. It stays where it is.
  const CatalogueModel* findDownload(const std::string& name) const;

  // Each `model` comes from findDownload(). They are fetched one at a time, in the order asked.
  const DownloadState& downloadState(const CatalogueModel& model) const;
  void download(const CatalogueModel& model);
  // What has arrived is kept, and the next download goes on from there.
  void cancelDownload(const CatalogueModel& model);

 signals:
  // Once for each rescan, or for several that were asked for together.
  void scanned();
  // More models have their facts.
  void indexed();
  void downloadProgressed(const gesso::CatalogueModel* model);
  // Its phase or its failure.
  void downloadChanged(const gesso::CatalogueModel* model);

 private:
  void useSavedFolders(std::vector<Path> saved);
  void takeScan(const LibraryScan& scan, const ModelCatalogue& sought);
  void indexMore();
  // On the background thread only.
  ModelIndex& index();
  void startNextDownload();
  void endDownload(DownloadEnd end, const QString& message);

  std::vector<Path> chosenFolders_;
  std::vector<Path> savedFolders_;
  ModelFolders folders_;
  ModelCatalogue downloads_;
  std::map<std::string, CatalogueModel> linked_;
  std::map<std::string, std::vector<std::string>> names_;
  QStringList faults_;
  LibraryScan contents_;
  bool isScanning_ = false;
  bool scanIsStale_ = false;
  bool isIndexing_ = false;
  std::map<std::string, DownloadState> downloadStates_;
  std::deque<const CatalogueModel*> queue_;  // The first is running.
  Downloader downloader_;
  Path indexFile_;
  std::optional<ModelIndex> index_;
  Background background_;  // Last: its work uses the rest.
};

}  // namespace gesso::ui
