#include "ui/theme/icons.h"

#include <QIconEngine>
#include <QPainter>
#include <QToolButton>
#include <cmath>
#include <numbers>
#include <vector>

#include "ui/theme/theme.h"

namespace gesso::ui::theme {
namespace {

constexpr qreal glyphSize = 16;

// Lines in a square of `glyphSize`.
using Line = std::vector<QPointF>;
using Glyph = std::vector<Line>;

QPointF onCircle(qreal radius, qreal turns) {
  const qreal angle = 2 * std::numbers::pi * turns;
  return {8 + (radius * std::sin(angle)), 8 - (radius * std::cos(angle))};
}

Line star() {
  Line line;
  for (int i = 0; i <= 10; ++i)
    line.push_back(onCircle(i % 2 == 0 ? 6.5 : 3, i / 10.0) + QPointF(0, 0.5));
  return line;
}

Line openCircle() {
  Line line;
  for (int i = 7; i <= 28; ++i) line.push_back(onCircle(5.5, i / 24.0));
  return line;
}

Line box(qreal left, qreal top, qreal right, qreal bottom) {
  return {{left, top}, {right, top}, {right, bottom}, {left, bottom}, {left, top}};
}

Glyph glyphOf(Icon which) {
  switch (which) {
    case Icon::Up:
      return {{{4, 10}, {8, 6}, {12, 10}}};
    case Icon::Down:
      return {{{4, 6}, {8, 10}, {12, 6}}};
    case Icon::Left:
      return {{{10, 4}, {6, 8}, {10, 12}}};
    case Icon::Right:
      return {{{6, 4}, {10, 8}, {6, 12}}};
    case Icon::Close:
      return {{{4.5, 4.5}, {11.5, 11.5}}, {{11.5, 4.5}, {4.5, 11.5}}};
    case Icon::Plus:
      return {{{8, 3}, {8, 13}}, {{3, 8}, {13, 8}}};
    case Icon::Pause:
      return {{{5.5, 3.5}, {5.5, 12.5}}, {{10.5, 3.5}, {10.5, 12.5}}};
    case Icon::Play:
      return {{{5, 3}, {13, 8}, {5, 13}, {5, 3}}};
    case Icon::Retry:
      return {openCircle(), {{13.2, 2}, {13.2, 5.6}, {9.6, 5.6}}};
    case Icon::Star:
    case Icon::Starred:
      return {star()};
    case Icon::Pin:
      return {{{5, 2}, {11, 2}, {10, 3}, {10, 7}, {12.5, 10}, {3.5, 10}, {6, 7}, {6, 3}, {5, 2}},
              {{8, 10}, {8, 14.5}}};
    case Icon::Eject:
      return {{{8, 3}, {13, 9.5}, {3, 9.5}, {8, 3}}, {{3, 13}, {13, 13}}};
    case Icon::Folder:
      return {{{2, 3}, {6, 3}, {8, 5}, {14, 5}, {14, 13}, {2, 13}, {2, 3}}};
    case Icon::Download:
      return {{{8, 2}, {8, 10}}, {{4.5, 7}, {8, 10.5}, {11.5, 7}}, {{3, 13.5}, {13, 13.5}}};
    case Icon::Compare:
      return {box(2, 3.5, 14, 12.5), {{8, 1.5}, {8, 14.5}}};
    case Icon::Graph:
      return {box(1.5, 9, 5.5, 13), box(10.5, 3, 14.5, 7), {{5.5, 11}, {8, 11}, {8, 5}, {10.5, 5}}};
    case Icon::Picture:
      return {box(2, 3, 14, 13), {{2, 11}, {6, 7}, {9, 10}, {11, 8.5}, {14, 11}}};
    case Icon::Fit:
      return {{{2.5, 6}, {2.5, 2.5}, {6, 2.5}},
              {{10, 2.5}, {13.5, 2.5}, {13.5, 6}},
              {{13.5, 10}, {13.5, 13.5}, {10, 13.5}},
              {{6, 13.5}, {2.5, 13.5}, {2.5, 10}}};
    case Icon::More:
      return {box(3, 7.7, 3.6, 8.3), box(7.7, 7.7, 8.3, 8.3), box(12.4, 7.7, 13, 8.3)};
    case Icon::Warning:
      return {
          {{8, 2}, {14.5, 13.5}, {1.5, 13.5}, {8, 2}}, {{8, 6.5}, {8, 9}}, {{8, 11.2}, {8, 11.3}}};
  }
  return {};
}

class LineEngine final : public QIconEngine {
 public:
  explicit LineEngine(Icon which) : which_(which) {}

  QIconEngine* clone() const override { return new LineEngine(which_); }

  void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode,
             QIcon::State /*state*/) override {
    const bool filled = which_ == Icon::Starred;
    QColor color = filled ? colors().warning : colors().text;
    if (mode == QIcon::Disabled) color = colors().faintText;
    const qreal side = std::min(rect.width(), rect.height());
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->translate(QRectF(rect).center() - QPointF(side, side) / 2);
    painter->scale(side / glyphSize, side / glyphSize);
    painter->setPen(QPen(color, 1.3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter->setBrush(color);
    for (const Line& line : glyphOf(which_)) {
      if (filled) painter->drawPolygon(line.data(), static_cast<int>(line.size()));
      painter->drawPolyline(line.data(), static_cast<int>(line.size()));
    }
    painter->restore();
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    QPixmap drawn(size);
    drawn.fill(Qt::transparent);
    QPainter painter(&drawn);
    paint(&painter, drawn.rect(), mode, state);
    painter.end();
    return drawn;
  }

 private:
  Icon which_;
};

}  // namespace

QIcon icon(Icon which) { return QIcon(new LineEngine(which)); }

QToolButton* iconButton(QWidget* parent, Icon which, const QString& name) {
  auto* button = new QToolButton(parent);
  button->setIcon(icon(which));
  button->setIconSize({16, 16});
  button->setToolTip(name);
  button->setAccessibleName(name);
  button->setFocusPolicy(Qt::TabFocus);
  return button;
}

}  // namespace gesso::ui::theme
