#include "ui/canvas/node_item.h"

#include <QStyleOptionGraphicsItem>

#include "ui/canvas/auto_layout.h"
#include "ui/canvas/painting.h"
#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

constexpr qreal cornerRadius = 8;
constexpr qreal badgeHeight = 20;
constexpr qreal socketReach = 12;

}  // namespace

NodeItem::NodeItem(NodeId id) : id_(std::move(id)) {
  setFlags(ItemIsSelectable | ItemSendsGeometryChanges);
}

QString NodeItem::badge() const {
  switch (run_.phase) {
    case NodePhase::Running:
      return run_.steps > 0 ? QString("%1 / %2").arg(run_.step).arg(run_.steps) : tr("running");
    case NodePhase::Cached:
      return tr("cached");
    case NodePhase::Done:
      return formatDuration(run_.seconds);
    case NodePhase::Failed:
      return tr("failed");
    case NodePhase::Idle:
      break;
  }
  return {};
}

void NodeItem::setShape(NodeShape shape) {
  shape_ = std::move(shape);
  arrange();
}

void NodeItem::setRun(NodeRun run) {
  run_ = std::move(run);
  arrange();
}

void NodeItem::setProblems(std::vector<Problem> problems) {
  if (problems == problems_) return;
  problems_ = std::move(problems);
  arrange();
}

void NodeItem::arrange() {
  prepareGeometryChange();
  body_ = QRectF({}, shape_.size);
  picture_ = shape_.picture;
  const qreal innerWidth = body_.width() - (2 * nodePadding);
  if (picture_.isNull() && !run_.picture.isNull()) {
    picture_ = {nodePadding, body_.bottom(), innerWidth, innerWidth};
    body_.setBottom(picture_.bottom() + nodePadding);
  }
  problemCard_ = problemCardOf(problems_, shape_, body_.bottom());
  restack();
  update();
}

// What the user is holding or has to read is never under another node.
void NodeItem::restack() {
  const bool hasNews = !problems_.empty() || run_.phase == NodePhase::Running;
  // Problems hang below their node, so of two nodes that have some, the upper goes in front.
  const qreal news = hasNews ? 1 - (y() / (4 * canvasReach)) : 0;
  setZValue((isSelected() ? 2 : 0) + news);
}

QVariant NodeItem::itemChange(GraphicsItemChange change, const QVariant& value) {
  if (change == ItemSelectedHasChanged || change == ItemPositionHasChanged) restack();
  return value;
}

// A model that only awaits its download is no mistake, and is not shown as one.
QColor NodeItem::problemColor() const {
  const bool isFault = std::ranges::any_of(problems_, [](const Problem& problem) {
    return problem.severity == Severity::Error && problem.download.empty();
  });
  return isFault ? theme::colors().error : theme::colors().warning;
}

QColor NodeItem::markOf(const Row& row) const {
  const bool marked = row.kind != RowKind::Output &&
                      std::ranges::find(problems_, row.name, &Problem::input) != problems_.end();
  return marked ? problemColor() : QColor();
}

QColor NodeItem::headerColor() const {
  const QColor tint = theme::categoryColor(shape_.spec != nullptr ? shape_.spec->category : "");
  return theme::mixed(theme::colors().node, tint, 0.22F);
}

QRectF NodeItem::boundingRect() const {
  return extent().adjusted(-socketReach, -badgeHeight, socketReach, 6);
}

QPainterPath NodeItem::shape() const {
  QPainterPath path;
  path.addRect(extent().adjusted(-socketReach, 0, socketReach, 0));
  return path;
}

void NodeItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/,
                     QWidget* /*widget*/) {
  const qreal zoom = QStyleOptionGraphicsItem::levelOfDetailFromTransform(painter->transform());
  if (zoom < smallestZoomWithRows) {
    painter->fillRect(body_, isSelected() ? theme::colors().faintText : theme::colors().node);
    painter->fillRect(shape_.header(),
                      run_.phase == NodePhase::Running ? theme::colors().accent : headerColor());
    if (!problems_.empty()) painter->fillRect(problemCard_.rect, problemColor());
    if (!run_.picture.isNull()) drawPicture(*painter, picture_, run_.picture);
    return;
  }
  paintFrame(*painter);
  painter->setFont(theme::canvasFont(14, QFont::Medium));
  painter->setPen(theme::colors().text);
  drawElided(*painter, shape_.header().adjusted(12, 0, -12, 0), shape_.title, Qt::AlignLeft);
  painter->setFont(theme::canvasFont());
  for (const Row& row : shape_.rows) drawRow(*painter, row, markOf(row));
  paintRun(*painter);
  paintProblems(*painter);
}

void NodeItem::paintFrame(QPainter& painter) const {
  fillRounded(painter, body_.adjusted(-1, 1, 1, 4), QColor(0, 0, 0, 60), cornerRadius + 2);
  fillRounded(painter, body_, theme::colors().node, cornerRadius);
  fillRounded(painter, shape_.header(), headerColor(), cornerRadius);
  painter.fillRect(shape_.header().adjusted(0, nodeHeaderHeight / 2, 0, 0), headerColor());

  QPen border(theme::colors().outline, 1, shape_.spec != nullptr ? Qt::SolidLine : Qt::DashLine);
  if (!problems_.empty())
    border.setColor(theme::mixed(theme::colors().node, problemColor(), 0.75F));
  if (isSelected()) border = QPen(theme::colors().text, 1.5, border.style());
  if (run_.phase == NodePhase::Running) border = QPen(theme::colors().accent, 2);
  painter.setPen(border);
  painter.setBrush(Qt::NoBrush);
  painter.drawRoundedRect(body_, cornerRadius, cornerRadius);
}

void NodeItem::paintRun(QPainter& painter) const {
  if (!picture_.isNull()) fillRounded(painter, picture_, theme::colors().field);
  if (!run_.picture.isNull()) {
    drawPicture(painter, picture_, run_.picture);
  } else if (!picture_.isNull()) {
    painter.setPen(theme::colors().faintText);
    painter.drawText(picture_, Qt::AlignCenter, tr("No picture yet"));
  }
  QColor color = theme::colors().quietText;
  if (run_.phase == NodePhase::Done) color = theme::colors().success;
  if (run_.phase == NodePhase::Failed) color = theme::colors().error;
  if (run_.phase == NodePhase::Running) {
    color = theme::colors().accent;
    QRectF bar(0, nodeHeaderHeight - 4, body_.width(), 4);
    painter.fillRect(bar, theme::mixed(theme::colors().node, color, 0.3F));
    bar.setWidth(bar.width() * run_.step / std::max(run_.steps, 1));
    painter.fillRect(bar, color);
  }
  painter.setPen(color);
  drawElided(painter, {0, -badgeHeight, body_.width() - 4, badgeHeight}, badge(), Qt::AlignRight);
}

void NodeItem::paintProblems(QPainter& painter) const {
  if (problemCard_.text.isEmpty()) return;
  fillRounded(painter, problemCard_.rect,
              theme::mixed(theme::colors().canvas, problemColor(), 0.17F), 6);
  painter.setPen(theme::mixed(theme::colors().text, problemColor(), 0.45F));
  drawWrapped(painter, problemCard_.textRect(), problemCard_.text);
}

}  // namespace gesso::ui
