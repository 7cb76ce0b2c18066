#pragma once

#include <QProxyStyle>

namespace gesso::ui::theme {

// Fusion, with the file dialog's buttons redrawn: Qt's own are black, whatever the palette.
class StudioStyle : public QProxyStyle {
 public:
  StudioStyle() : QProxyStyle("Fusion") {}

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override;
  QIcon standardIcon(StandardPixmap icon, const QStyleOption* option,
                     const QWidget* widget) const override;
};

}  // namespace gesso::ui::theme
