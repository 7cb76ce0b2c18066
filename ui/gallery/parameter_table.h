#pragma once

#include <QTableView>

#include "ui/gallery/parameters.h"

namespace gesso::ui {

// One picture's parameters, or two side by side. Values wrap and are never cut short.
class ParameterTable : public QTableView {
  Q_OBJECT

 public:
  explicit ParameterTable(QWidget* parent);

  // `headings` has one for each column of values. `emptyText` stands in for no rows.
  void setRows(std::vector<ParameterRow> rows, const QStringList& headings,
               const QString& emptyText);

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  class Model;

  void fitRows();

  Model* model_;
  QString emptyText_;
};

}  // namespace gesso::ui
