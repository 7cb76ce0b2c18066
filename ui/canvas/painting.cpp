#include "ui/canvas/painting.h"

#include <QCoreApplication>
#include <QPainterPath>
#include <QTextLayout>

#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

// More than any row can show, so that a very long value costs no more to draw than a short one.
constexpr int mostVisibleCharacters = 600;

qreal breakLines(QTextLayout& layout, QString text, const QFont& font, qreal width) {
  QTextOption option;
  option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  option.setUseDesignMetrics(true);
  layout.setText(text.replace('\n', QChar::LineSeparator));
  layout.setFont(font);
  layout.setTextOption(option);
  layout.beginLayout();
  qreal y = 0;
  for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
    line.setLineWidth(width);
    line.setPosition({0, y});
    y += font.pixelSize() + 5;
  }
  layout.endLayout();
  return y;
}

void drawSocket(QPainter& painter, const Row& row, const QColor& mark) {
  const bool isOutput = row.kind == RowKind::Output;
  const QColor color = theme::typeColor(row.type);
  const bool filled = isOutput || row.linked;
  painter.setPen(QPen(filled ? theme::colors().canvas : color, 1.5));
  painter.setBrush(filled ? color : theme::colors().canvas);
  const qreal radius = filled ? 5.5 : 4.5;
  painter.drawEllipse(row.socket(), radius, radius);
  painter.setPen(mark.isValid() ? mark : theme::colors().quietText);
  drawElided(painter, row.rect.adjusted(isOutput ? -4 : 13, 0, isOutput ? -13 : 4, 0),
             toQt(row.name), isOutput ? Qt::AlignRight : Qt::AlignLeft);
}

void drawDice(QPainter& painter, const QRectF& button) {
  fillRounded(painter, button, theme::colors().field);
  const QPointF centre = button.center();
  fillRounded(painter, QRectF(centre - QPointF(7, 7), QSizeF(14, 14)), theme::colors().quietText,
              3);
  painter.setBrush(theme::colors().field);
  for (const QPointF pip : {QPointF(0, 0), {-1, -1}, {1, -1}, {-1, 1}, {1, 1}}) {
    painter.drawEllipse(centre + pip * 3.4, 1.3, 1.3);
  }
}

void drawChevron(QPainter& painter, QPointF centre) {
  QPainterPath chevron(centre + QPointF(-3.5, -1.5));
  chevron.lineTo(centre + QPointF(0, 2));
  chevron.lineTo(centre + QPointF(3.5, -1.5));
  painter.strokePath(chevron, QPen(theme::colors().quietText, 1.4, Qt::SolidLine, Qt::RoundCap));
}

void drawPrompt(QPainter& painter, const Row& row) {
  painter.setPen(row.text.isEmpty() ? theme::colors().faintText : theme::colors().text);
  drawWrapped(painter, row.rect.adjusted(8, 7, -8, -5),
              row.text.isEmpty() ? QCoreApplication::translate("Node", "Click to type")
                                 : row.text.left(mostVisibleCharacters));
}

void drawValue(QPainter& painter, const Row& row) {
  const InputKind kind = row.input != nullptr ? row.input->kind : InputKind::Text;
  QRectF inner = row.field().adjusted(8, 0, -8, 0);
  if (kind == InputKind::Choice || kind == InputKind::ModelName) {
    drawChevron(painter, {inner.right() - 3, inner.center().y()});
    inner.adjust(0, 0, -13, 0);
  }
  if (kind == InputKind::ModelName) {
    painter.setPen(row.text.isEmpty() ? theme::colors().faintText : theme::colors().text);
    drawElided(
        painter, inner,
        row.text.isEmpty() ? QCoreApplication::translate("Node", "Choose a model") : row.text,
        Qt::AlignLeft, Qt::ElideMiddle);
    return;
  }
  QString text = row.text.left(mostVisibleCharacters);
  if (row.input != nullptr && !row.input->unit.empty()) text += " " + toQt(row.input->unit);
  // The label gives way to the value, and wholly so to a seed, whose every digit matters.
  const qreal widest = inner.width() * (row.isSeed() ? 1 : 0.72);
  const qreal width = std::min(QFontMetricsF(painter.font()).horizontalAdvance(text) + 1, widest);
  painter.setPen(theme::colors().quietText);
  drawElided(painter, inner.adjusted(0, 0, -width - 6, 0), toQt(row.name), Qt::AlignLeft);
  painter.setPen(row.kind == RowKind::Unknown ? theme::colors().faintText : theme::colors().text);
  inner.setLeft(inner.right() - width);
  drawElided(painter, inner, text, Qt::AlignRight);
}

}  // namespace

void fillRounded(QPainter& painter, const QRectF& rect, const QColor& color, qreal radius) {
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawRoundedRect(rect, radius, radius);
}

qreal wrappedHeight(const QString& text, const QFont& font, qreal width) {
  QTextLayout layout;
  return breakLines(layout, text, font, width);
}

void drawWrapped(QPainter& painter, const QRectF& rect, const QString& text) {
  QTextLayout layout;
  breakLines(layout, text, painter.font(), rect.width());
  for (int i = 0; i < layout.lineCount(); ++i) {
    const QTextLine line = layout.lineAt(i);
    const bool nextIsCut =
        i + 1 < layout.lineCount() && layout.lineAt(i + 1).rect().bottom() > rect.height() + 2;
    if (nextIsCut) {
      drawElided(painter, line.rect().translated(rect.topLeft()), text.mid(line.textStart()) + "…",
                 Qt::AlignLeft);
      return;
    }
    line.draw(&painter, rect.topLeft());
  }
}

void drawElided(QPainter& painter, const QRectF& rect, const QString& text, Qt::Alignment alignment,
                Qt::TextElideMode mode) {
  if (rect.width() <= 0) return;
  const QString line = text.left(mostVisibleCharacters).simplified();
  painter.drawText(rect, (alignment | Qt::AlignVCenter).toInt(),
                   QFontMetricsF(painter.font()).elidedText(line, mode, rect.width()));
}

void drawPicture(QPainter& painter, const QRectF& rect, const QImage& picture) {
  QRectF target({}, QSizeF(picture.size()).scaled(rect.size(), Qt::KeepAspectRatio));
  target.moveCenter(rect.center());
  painter.setRenderHint(QPainter::SmoothPixmapTransform);
  // The painter samples only four pixels, which shimmers when it shrinks by more than half.
  const QSize onScreen = painter.deviceTransform().mapRect(target).size().toSize();
  const bool shrinksMuch = !onScreen.isEmpty() && onScreen.width() * 2 < picture.width();
  painter.drawImage(target, shrinksMuch ? picture.scaled(onScreen, Qt::IgnoreAspectRatio,
                                                         Qt::SmoothTransformation)
                                        : picture);
}

void drawRow(QPainter& painter, const Row& row, const QColor& mark) {
  if (row.hasSocket()) {
    drawSocket(painter, row, mark);
    return;
  }
  painter.setPen(mark.isValid() ? QPen(mark, 1) : QPen(Qt::NoPen));
  painter.setBrush(theme::colors().field);
  painter.drawRoundedRect(row.field(), 5, 5);
  if (row.isSeed()) drawDice(painter, row.dice());
  if (row.input != nullptr && row.input->multiline) {
    drawPrompt(painter, row);
  } else {
    drawValue(painter, row);
  }
}

}  // namespace gesso::ui
