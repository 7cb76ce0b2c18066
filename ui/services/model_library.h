#pragma once

#include <QObject>
#include <QStringList>
#include <map>

#include "engine/graph/node_spec.h"
#include "engine/library/catalogue.h"
#include "engine/library/model_folders.h"
#include "ui/services/background.h"

namespace gesso::ui {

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

  void rescan();
  // Remembers a models folder, given it, its parent or one of its kinds. Throws an Error.
  void addFolder(const Path& picked);

 signals:
  void scanned();

 private:
  using Names = std::map<std::string, std::vector<std::string>>;

  Path modelsFolderAt(const Path& picked) const;

  std::vector<Path> chosenFolders_;
  ModelFolders folders_;
  ModelCatalogue downloads_;
  Names names_;
  QStringList faults_;
  Background background_;
};

}  // namespace gesso::ui
