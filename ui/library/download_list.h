#pragma once

#include <QTreeWidget>

#include "engine/library/catalogue.h"

namespace gesso::ui {

// A row for each file of a download: its name, repository, size and licence.
class DownloadList : public QTreeWidget {
 public:
  explicit DownloadList(QWidget* parent);

  void showModels(const std::vector<CatalogueModel>& models);
};

}  // namespace gesso::ui
