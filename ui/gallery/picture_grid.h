#pragma once

#include <QListView>

#include "ui/gallery/picture_model.h"
#include "ui/gallery/thumbnails.h"

namespace gesso::ui {

// Thumbnails in as many columns as fit.
class PictureGrid : public QListView {
  Q_OBJECT

 public:
  PictureGrid(PictureModel& model, const Path& thumbnailFolder, QWidget* parent);

  // Keeps the selection, and the pictures in view.
  void setPictures(std::vector<StoredPicture> pictures);
  void setEmptyText(const QString& text);
  // Larger thumbnails, or smaller ones if `steps` is negative.
  void zoom(int steps);

  // Newest first.
  std::vector<StoredPicture> selectedPictures() const;
  int selectedCount() const;
  Thumbnails& thumbnails() { return thumbnails_; }
  static QRect starIn(const QRect& cell);

 signals:
  void starClicked(const gesso::StoredPicture& picture);

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void dataChanged(const QModelIndex& first, const QModelIndex& last,
                   const QList<int>& roles) override;

 private:
  class Cell;

  int usableWidth() const;
  void fitColumns();
  bool clickStar(const QMouseEvent& event);

  PictureModel& model_;
  Thumbnails thumbnails_;
  QString emptyText_;
  int wantedSide_ = 112;
  int wheelAngle_ = 0;
  bool pressedStar_ = false;
};

}  // namespace gesso::ui
