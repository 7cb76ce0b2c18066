#pragma once

#include <QImage>
#include <QWidget>
#include <optional>

namespace gesso::ui {

// A picture, ready to be shown at any size.
struct StagedPicture {
  // The picture, then each half the size of the last, so that none is shrunk enough to shimmer.
  std::vector<QImage> levels;
  QString absence;  // Why there is no picture, if there is none.

  // Too slow for the GUI thread.
  static StagedPicture of(const QImage& image);
  QSize size() const { return levels.empty() ? QSize(0, 0) : levels[0].size(); }
};

// Shows a picture, or two with a wipe between them, down to single pixels.
class PictureStage : public QWidget {
  Q_OBJECT

 public:
  explicit PictureStage(QWidget* parent);

  // `other` goes left of the wipe. The zoom and the place stay while the size does.
  void setPictures(StagedPicture picture, std::optional<StagedPicture> other);
  bool hasPicture() const { return !picture_.levels.empty(); }

  // Device pixels for each of the picture's; of the larger picture, if there are two.
  double zoom() const { return zoom_ ? *zoom_ : fittingZoom(); }
  void setZoom(double zoom) { zoomAt(zoom, QRectF(rect()).center()); }
  void zoomBySteps(int steps) { zoomAt(steppedZoom(steps), QRectF(rect()).center()); }
  void fit();
  void panBy(QPointF distance);

  // From 0 at the left edge to 1 at the right.
  double wipe() const { return wipe_; }
  void setWipe(double wipe);

 signals:
  void viewChanged();
  // "x 12, y 40 · #ff8800", or nothing off the picture.
  void pointedAt(const QString& pixel);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;

 private:
  QSize frameSize() const;
  QSizeF deviceSize() const { return QSizeF(size()) * devicePixelRatio(); }
  double fittingZoom() const;
  double steppedZoom(int steps) const;
  void zoomAt(double zoom, QPointF anchor);
  // These two are in device pixels.
  QRectF frame() const;
  QRectF placeOf(const StagedPicture& picture) const;
  // The part of the frame that is in view, in the widget's own units.
  QRectF wipeRange() const;
  qreal wipeX() const;
  void drawSide(QPainter& painter, const StagedPicture& picture, const QRectF& side) const;
  void drawWipe(QPainter& painter) const;
  QString pixelAt(QPointF point) const;

  StagedPicture picture_;
  std::optional<StagedPicture> other_;
  std::optional<double> zoom_;  // Nothing: whatever fits.
  QPointF centre_;              // The point of the frame that is mid-stage, in its pixels.
  double wipe_ = 0.5;
  bool isWiping_ = false;
  QPointF lastPoint_;
  int wheelAngle_ = 0;
};

}  // namespace gesso::ui
