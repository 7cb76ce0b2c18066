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
  // Forwards, a wire stays within the gap that it crosses. Backwards, it needs room to turn.
  const qreal gap = to.x() - from.x();
  const qreal slack = gap >= 0 ? std::max(gap * 0.5, 36.0) : 36 - (gap * 0.4);
  const QPointF pull(std::min(slack, 200.0), 0);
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
