#include "ui/editors/graph/node_item.h"

#include <algorithm>
#include <utility>

#include "ui/document/qt_text.h"
#include "ui/editors/graph/auto_layout.h"
#include "ui/theme/theme.h"
#include "ui/widgets/painting.h"

namespace gesso::ui {
namespace {

constexpr qreal badgeHeight = 18;
constexpr int writingLines = 8;
constexpr qreal writingMargin = 6;

QColor colorOf(NodePhase phase) {
  const theme::Colors& is = theme::colors();
  if (phase == NodePhase::Done) return is.success;
  if (phase == NodePhase::Failed) return is.error;
  return phase == NodePhase::Running ? is.accent : is.quietText;
}

}  // namespace

QString NodeItem::badge() const {
  if (face_.shape.mode != NodeMode::Normal)
    return face_.shape.mode == NodeMode::Muted ? tr("muted") : tr("bypassed");
  if (face_.shape.isUnused) return tr("not chosen");
  if (hidesProblems() && face_.isMarked() && run_.phase == NodePhase::Idle)
    return tr("select to see why");
  switch (run_.phase) {
    case NodePhase::Queued:
      return tr("queued");
    case NodePhase::Running:
      return run_.steps > 0 ? QString("%1 / %2").arg(run_.step).arg(run_.steps) : tr("running");
    case NodePhase::Cached:
      return tr("cached");
    case NodePhase::Done:
      return formatDuration(run_.seconds) +
             (run_.peakBytes > 0 ? " · " + toQt(formatBytes(run_.peakBytes)) : "");
    case NodePhase::Failed:
      return tr("failed");
    case NodePhase::Idle:
      break;
  }
  return {};
}

QString NodeItem::forecastBadge() const {
  if (!forecast_ || forecast_->cached || forecast_->peakBytes == 0) return {};
  const auto takes = [&](const char* kind) {
    return std::ranges::find(forecast_->measures, kind, &Measure::kind) !=
           forecast_->measures.end();
  };
  QString text =
      (forecast_->isBound ? tr("at most %1 · %2") : tr("needs %1 · %2"))
          .arg(toQt(formatBytes(forecast_->peakBytes)), formatDuration(forecast_->seconds));
  if (takes("bands")) return text + tr(" · in bands");
  if (takes("chunk") || takes("split_batch") || takes("split_guidance"))
    return text + tr(" · split");
  return forecast_->streamedBytes > 0 ? text + tr(" · streamed") : text;
}

void NodeItem::place(QPointF position) {
  setPos(position);
  restack();
}

void NodeItem::setShape(NodeShape shape) {
  face_.shape = std::move(shape);
  arrange();
}

void NodeItem::setUnused(bool isUnused) {
  face_.shape.isUnused = isUnused;
  restyle();
  update();
}

void NodeItem::setRun(NodeRun run) {
  const bool showsOther =
      face_.shape.imageRow() == nullptr && run.picture.cacheKey() != face_.picture.cacheKey();
  const bool changesWriting = run.writing.isEmpty() != run_.writing.isEmpty();
  run_ = std::move(run);
  if (showsOther) face_.picture = run_.picture;
  if (showsOther || changesWriting) arrange();
  restack();
  update();
}

void NodeItem::setInputImage(const QImage& image) {
  if (image.cacheKey() == face_.picture.cacheKey()) return;
  face_.picture = image;
  arrange();
}

void NodeItem::setProblems(std::vector<Problem> problems) {
  if (problems == face_.problems) return;
  face_.problems = std::move(problems);
  arrange();
}

void NodeItem::setCrowded(bool crowded) {
  if (std::exchange(crowded_, crowded) != crowded) arrange();
}

void NodeItem::restyle() {
  cache_.invalidate();
  farTitle_.invalidate();
}

void NodeItem::setForecast(std::optional<NodeForecast> forecast) {
  if (!forecast && !forecast_) return;
  forecast_ = std::move(forecast);
  update();
}

void NodeItem::setPicked(bool picked) {
  picked_ = picked;
  if (crowded_) arrange();
  restack();
  update();
}

void NodeItem::arrange() {
  prepareGeometryChange();
  const NodeShape& shape = face_.shape;
  face_.body = QRectF({}, shape.size);
  face_.pictureRect = shape.picture;
  if (shape.picture.isNull() && !face_.picture.isNull() && shape.form == NodeForm::Open) {
    const qreal side = shape.size.width() - (2 * nodePadding);
    face_.pictureRect = {nodePadding, face_.body.bottom(), side, side};
    face_.body.setBottom(face_.pictureRect.bottom() + nodePadding);
  }
  writingRect_ = {};
  if (!run_.writing.isEmpty() && shape.form == NodeForm::Open) {
    const qreal lines =
        writingLines * wrappedHeight("A", theme::canvasFont(12), shape.size.width());
    writingRect_ = {nodePadding, face_.body.bottom(), shape.size.width() - (2 * nodePadding),
                    lines + (2 * writingMargin)};
    face_.body.setBottom(writingRect_.bottom() + nodePadding);
  }
  card_ = problemCardOf(face_.problems, shape, face_.body.bottom());
  face_.card = hidesProblems() ? ProblemCard() : card_;
  const auto reach = [&](bool ofOutputs) {
    return std::ranges::any_of(shape.rows,
                               [&](const Row& row) {
                                 return row.isOutput() == ofOutputs && !row.exposedAs.isEmpty();
                               })
               ? exposedReach
               : 8;
  };
  bounds_ = extent().adjusted(-reach(false), -badgeHeight - 2, reach(true), 6);
  restyle();
  restack();
  update();
}

// What the user is holding or has to read is never under another node.
void NodeItem::restack() {
  const bool hasNews = face_.isMarked() || run_.phase == NodePhase::Running;
  // Problems hang below their node, so of two nodes that have some, the upper goes in front.
  const qreal news = hasNews ? 1 - (y() / (4 * canvasReach)) : 0;
  setZValue((picked_ ? 2 : 0) + news);
}

void NodeItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/,
                     QWidget* /*widget*/) {
  const bool isNear = painter->worldTransform().m11() >= smallestZoomWithRows;
  const QRectF faceArea = bounds_.adjusted(0, badgeHeight, 0, 0);
  if (isNear && cache_.paint(*painter, faceArea, budget_,
                             [this](QPainter& fresh) { drawFace(fresh, face_); })) {
    paintWriting(*painter);
    paintStatus(*painter);
  } else {
    paintBlock(*painter);
    if (!isNear) paintFarTitle(*painter);
  }
}

// Across the whole node, at a size that can be read.
void NodeItem::paintFarTitle(QPainter& painter) {
  constexpr qreal smallestZoomWithTitles = 0.17;
  const qreal zoom = painter.worldTransform().m11();
  if (zoom < smallestZoomWithTitles || face_.shape.form != NodeForm::Open) return;
  const QRectF area = QRectF({}, face_.shape.size).adjusted(8, 0, -4, 0);
  const QRectF line(area.topLeft(), QSizeF(area.width(), std::min(area.height(), 14 / zoom)));
  farTitle_.paint(painter, line, budget_, [&](QPainter& fresh) {
    fresh.setFont(theme::canvasFont(qRound(9 / zoom)));
    fresh.setPen(theme::colors().text);
    drawElided(fresh, line, face_.shape.title, Qt::AlignLeft);
  });
}

void NodeItem::paintBlock(QPainter& painter) const {
  const theme::Colors& is = theme::colors();
  painter.setRenderHint(QPainter::Antialiasing, false);
  painter.fillRect(face_.body, picked_ ? is.faintText : is.node);
  painter.fillRect(face_.shape.header(),
                   run_.phase == NodePhase::Running ? is.accent : face_.headerColor());
  if (face_.isMarked())
    painter.fillRect(hidesProblems() ? face_.shape.header() : face_.card.rect,
                     face_.problemColor());
  if (!face_.picture.isNull() && !face_.pictureRect.isNull()) {
    QRectF target(
        {}, QSizeF(face_.picture.size()).scaled(face_.pictureRect.size(), Qt::KeepAspectRatio));
    target.moveCenter(face_.pictureRect.center());
    painter.drawImage(target, face_.picture);
  }
  painter.setRenderHint(QPainter::Antialiasing);
}

// It changes ten times a second, so it is no part of the cached face.
void NodeItem::paintWriting(QPainter& painter) const {
  if (writingRect_.isNull()) return;
  // Only the end is laid out. Its start moves seldom, since each move breaks the lines anew.
  constexpr qsizetype stretch = 1500;
  const QString end =
      run_.writing.mid(std::max<qsizetype>((run_.writing.size() / stretch) - 1, 0) * stretch);
  const QRectF area =
      writingRect_.adjusted(writingMargin, writingMargin, -writingMargin, -writingMargin);
  fillRounded(painter, writingRect_, theme::colors().field);
  painter.setFont(theme::canvasFont(12));
  painter.setPen(theme::colors().text);
  const qreal hidden = wrappedHeight(end, painter.font(), area.width()) - area.height();
  painter.save();
  painter.setClipRect(area, Qt::IntersectClip);
  drawWrapped(painter, area.adjusted(0, -std::max(hidden, 0.0), 0, 0), end);
  painter.restore();
}

void NodeItem::paintStatus(QPainter& painter) const {
  const theme::Colors& is = theme::colors();
  const bool isRunning = run_.phase == NodePhase::Running;
  const QRectF& body = face_.body;
  if (isRunning) {
    QRectF bar(0, nodeHeaderHeight - 4, body.width(), 4);
    painter.fillRect(bar, theme::mixed(is.node, is.accent, 0.3F));
    bar.setWidth(bar.width() * run_.step / std::max(run_.steps, 1));
    painter.fillRect(bar, is.accent);
  }
  const qreal zoom = painter.worldTransform().m11();
  if (picked_ || isRunning) {
    // From afar a hairline looks the same, and is many times cheaper.
    painter.setPen(QPen(isRunning ? is.accent : is.text, zoom < 0.7 ? 0 : 1.5));
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(body, nodeCornerRadius, nodeCornerRadius);
  }
  constexpr qreal smallestZoomWithBadges = 0.45;
  if (zoom < smallestZoomWithBadges) return;
  // The forecast takes the place of what an earlier run did.
  const bool showsForecast = run_.phase <= NodePhase::Done && !forecastBadge().isEmpty();
  const QString text = showsForecast ? forecastBadge() : badge();
  if (text.isEmpty()) return;
  painter.setFont(theme::canvasFont(12));
  const qreal width =
      std::min(QFontMetricsF(painter.font()).horizontalAdvance(text) + 9, body.width());
  const QRectF line(body.width() - width, -badgeHeight - 1, width, badgeHeight - 1);
  QColor backing = is.canvas;  // Or a wire would strike it through.
  backing.setAlpha(215);
  painter.fillRect(line, backing);
  painter.setPen(face_.shape.mode == NodeMode::Normal ? colorOf(run_.phase) : is.quietText);
  if (showsForecast) painter.setPen(forecast_->measures.empty() ? is.accent : is.warning);
  drawElided(painter, line.adjusted(4, 0, -4, 0), text, Qt::AlignRight);
}

}  // namespace gesso::ui
