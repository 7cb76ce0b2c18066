#include "ui/theme/studio_style.h"

#include <QIcon>
#include <QPainter>
#include <QStyleOption>
#include <vector>

#include "ui/theme/theme.h"

namespace gesso::ui::theme {
namespace {

constexpr int markSize = 16;

// Lines in a square of `markSize`.
using Mark = std::vector<std::vector<QPoint>>;

Mark markOf(QStyle::StandardPixmap icon) {
  switch (icon) {
    case QStyle::SP_ArrowBack:
      return {{{7, 3}, {2, 8}, {7, 13}}, {{2, 8}, {14, 8}}};
    case QStyle::SP_ArrowForward:
      return {{{9, 3}, {14, 8}, {9, 13}}, {{2, 8}, {14, 8}}};
    case QStyle::SP_FileDialogToParent:
      return {{{3, 7}, {8, 2}, {13, 7}}, {{8, 2}, {8, 14}}};
    case QStyle::SP_FileDialogNewFolder:
      return {{{1, 2}, {6, 2}, {8, 4}, {15, 4}, {15, 14}, {1, 14}, {1, 2}},
              {{6, 9}, {10, 9}},
              {{8, 7}, {8, 11}}};
    case QStyle::SP_FileDialogListView:
      return {{{2, 4}, {6, 4}},
              {{2, 8}, {6, 8}},
              {{2, 12}, {6, 12}},
              {{10, 4}, {14, 4}},
              {{10, 8}, {14, 8}}};
    case QStyle::SP_FileDialogDetailedView:
      return {{{2, 4}, {14, 4}}, {{2, 8}, {14, 8}}, {{2, 12}, {14, 12}}};
    default:
      return {};
  }
}

QPixmap draw(const Mark& glyph, const QColor& color, int scale) {
  QPixmap pixmap(markSize * scale, markSize * scale);
  pixmap.setDevicePixelRatio(scale);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(color, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
  for (const auto& line : glyph) painter.drawPolyline(line.data(), static_cast<int>(line.size()));
  painter.end();
  return pixmap;
}

}  // namespace

// The usual box cannot be seen on a dark panel.
void StudioStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option,
                                QPainter* painter, const QWidget* widget) const {
  if (element != PE_IndicatorCheckBox) {
    QProxyStyle::drawPrimitive(element, option, painter, widget);
    return;
  }
  const bool isOn = option->state.testFlag(State_On);
  painter->save();
  painter->setRenderHint(QPainter::Antialiasing);
  painter->setPen(option->state.testFlag(State_HasFocus) ? colors().text
                  : isOn                                 ? colors().accent
                                                         : colors().faintText);
  painter->setBrush(isOn ? colors().accent : colors().field);
  painter->drawRoundedRect(QRectF(option->rect).adjusted(0.5, 0.5, -0.5, -0.5), 3, 3);
  painter->setRenderHint(QPainter::SmoothPixmapTransform);
  if (isOn)
    painter->drawPixmap(option->rect, draw({{{4, 8}, {7, 11}, {12, 5}}}, colors().panel, 3));
  painter->restore();
}

QIcon StudioStyle::standardIcon(StandardPixmap icon, const QStyleOption* option,
                                const QWidget* widget) const {
  const Mark glyph = markOf(icon);
  if (glyph.empty()) return QProxyStyle::standardIcon(icon, option, widget);
  QIcon drawn;
  for (const int scale : {1, 2, 3}) {
    drawn.addPixmap(draw(glyph, colors().text, scale));
    drawn.addPixmap(draw(glyph, colors().faintText, scale), QIcon::Disabled);
  }
  return drawn;
}

}  // namespace gesso::ui::theme
