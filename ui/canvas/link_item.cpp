#include "ui/canvas/link_item.h"

#include <QPainter>
#include <algorithm>

namespace gesso::ui {
namespace {

constexpr qreal wireWidth = 2.4;

}  // namespace

LinkItem::LinkItem() { setZValue(-1); }

void LinkItem::route(QPointF from, QPointF to, const QColor& color) {
  prepareGeometryChange();
  const qreal slack =
      std::max(std::abs(to.x() - from.x()) * 0.5, std::abs(to.y() - from.y()) * 0.2);
  const QPointF pull(std::clamp(slack, 30.0, 160.0), 0);
  path_ = QPainterPath(from);
  path_.cubicTo(from + pull, to - pull, to);
  color_ = color;
  update();
}

QRectF LinkItem::boundingRect() const {
  return path_.controlPointRect().adjusted(-wireWidth, -wireWidth, wireWidth, wireWidth);
}

void LinkItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/,
                     QWidget* /*widget*/) {
  // A hairline is many times cheaper to draw, and looks the same from afar.
  const bool isFar = painter->transform().m11() * wireWidth < 1;
  painter->strokePath(path_, QPen(color_, isFar ? 0 : wireWidth, Qt::SolidLine, Qt::RoundCap));
}

}  // namespace gesso::ui
