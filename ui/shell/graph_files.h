#pragma once

#include <QObject>

#include "ui/document/document.h"

namespace gesso::ui {

// New, Open and Save. None loses work: each returns false, having changed nothing, if it fails or
// the user backs out.
class GraphFiles : public QObject {
  Q_OBJECT

 public:
  GraphFiles(QWidget& window, Document& document) : window_(window), document_(document) {}

  bool startNew();
  bool open(const Path& path);
  bool chooseAndOpen();
  bool save();
  bool saveAs();
  // Asks what to do with unsaved changes, if there are any.
  bool mayDiscard();

  // The file's name, or for a starter graph its title.
  QString displayName() const;

 signals:
  void failed(const QString& message);
  void succeeded();

 private:
  bool write(const Path& path);
  QString startFolder() const;

  QWidget& window_;
  Document& document_;
};

}  // namespace gesso::ui
