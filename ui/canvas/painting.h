#pragma once

#include <QPainter>

#include "ui/canvas/node_shape.h"

// The parts that a node is drawn from.
namespace gesso::ui {

void fillRounded(QPainter& painter, const QRectF& rect, const QColor& color, qreal radius = 5);

// Plain text, broken between words or, where a word is too long, inside it.
qreal wrappedHeight(const QString& text, const QFont& font, qreal width);
// Ends with an ellipsis if `rect` is too short.
void drawWrapped(QPainter& painter, const QRectF& rect, const QString& text);
void drawElided(QPainter& painter, const QRectF& rect, const QString& text, Qt::Alignment alignment,
                Qt::TextElideMode mode = Qt::ElideRight);

// As large as fits, centred.
void drawPicture(QPainter& painter, const QRectF& rect, const QImage& picture);

// `mark` is the colour of the row's problem, if it has one.
void drawRow(QPainter& painter, const Row& row, const QColor& mark);

}  // namespace gesso::ui
