#include "ui/library/download_list.h"

#include <QHeaderView>

#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

enum DownloadColumn : std::uint8_t { FileColumn, RepositoryColumn, SizeColumn, LicenceColumn };

}  // namespace

DownloadList::DownloadList(QWidget* parent) : QTreeWidget(parent) {
  setObjectName("downloadList");
  setAccessibleName(tr("Files to download"));
  theme::setRole(this, "flat");
  setHeaderLabels({tr("File"), tr("Repository"), tr("Size"), tr("Licence")});
  setHeaderHidden(true);
  setRootIsDecorated(false);
  setSelectionMode(NoSelection);
  setTextElideMode(Qt::ElideMiddle);
  header()->setSectionResizeMode(QHeaderView::ResizeToContents);
}

void DownloadList::showModels(const std::vector<CatalogueModel>& models) {
  clear();
  for (const CatalogueModel& model : models) {
    auto* row = new QTreeWidgetItem(
        this, {toQt(model.modelName), toQt(model.repository),
               model.bytes() > 0 ? toQt(model.sizeText()) : QString(), toQt(model.licence)});
    for (const int column : {RepositoryColumn, SizeColumn, LicenceColumn})
      row->setForeground(column, theme::colors().quietText);
  }
  constexpr int mostRowsShown = 6;
  const int rowHeight = fontMetrics().height() + 4;
  for (int i = 0; i < topLevelItemCount(); ++i) {
    QTreeWidgetItem& row = *topLevelItem(i);
    for (int column = FileColumn; column <= LicenceColumn; ++column) {
      constexpr int gap = 18;
      row.setSizeHint(column, {fontMetrics().horizontalAdvance(row.text(column)) + gap, rowHeight});
    }
  }
  setFixedHeight(std::min(topLevelItemCount(), mostRowsShown) * rowHeight + 2 * frameWidth());
}

}  // namespace gesso::ui
