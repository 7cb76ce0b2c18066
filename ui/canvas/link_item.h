#pragma once

#include <QGraphicsItem>

namespace gesso::ui {

// A wire from an output to an input, or to the pointer while it is being drawn.
class LinkItem : public QGraphicsItem {
 public:
  LinkItem();

  void route(QPointF from, QPointF to, const QColor& color);

  QRectF boundingRect() const override;
  void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

 private:
  QPainterPath path_;
  QColor color_;
};

}  // namespace gesso::ui
