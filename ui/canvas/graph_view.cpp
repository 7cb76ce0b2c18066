#include "ui/canvas/graph_view.h"

#include <QMouseEvent>
#include <QScrollBar>
#include <QToolTip>
#include <algorithm>
#include <cmath>

#include "ui/canvas/auto_layout.h"
#include "ui/commands/add_node.h"
#include "ui/commands/remove_nodes.h"
#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

constexpr qreal leastZoom = 0.02;
constexpr qreal mostZoom = 3;
constexpr int clickSlackPixels = 4;

Qt::CursorShape cursorFor(const Hit& hit) {
  if (hit.part == Part::Socket) return Qt::CrossCursor;
  if (hit.part == Part::Dice) return Qt::PointingHandCursor;
  if (hit.part != Part::Field) return Qt::ArrowCursor;
  switch (hit.row->input->kind) {
    case InputKind::Text:
      return Qt::IBeamCursor;
    case InputKind::Integer:
    case InputKind::Real:
    case InputKind::Seed:
      return Qt::SizeHorCursor;
    default:
      return Qt::PointingHandCursor;
  }
}

QString toolTipFor(const Hit& hit) {
  if (hit.part == Part::Dice) return GraphView::tr("New random seed");
  if (hit.row != nullptr) {
    const std::string type = hit.row->hasSocket() ? " · " + hit.row->type : "";
    return toQt(hit.row->name + type + "\n" + hit.row->tooltip).trimmed();
  }
  const NodeSpec* spec = hit.part == Part::Header ? hit.node->nodeShape().spec : nullptr;
  if (spec == nullptr) return {};
  return toQt(formatted("{} · node {}\n{}", spec->id, hit.node->id(), spec->summary));
}

}  // namespace

GraphView::GraphView(Document& document, ModelLibrary& library, QWidget* parent)
    : QGraphicsView(parent), document_(document), editors_(*this, document, library) {
  // Before the scene connects: a gesture's own items must leave the scene before it is cleared.
  connect(&document, &Document::wasReset, this, [this] { gesture_.reset(); });
  connect(&document, &Document::nodeErased, this, [this] { gesture_.reset(); });
  scene_ = new GraphScene(document);
  scene_->setParent(this);
  setScene(scene_);
  connect(&document, &Document::wasReset, this, &GraphView::fit);

  // The empty canvas's advice is part of the background.
  connect(&document, &Document::nodeInserted, viewport(), qOverload<>(&QWidget::update));
  connect(&document, &Document::nodeErased, viewport(), qOverload<>(&QWidget::update));

  constexpr qreal reach = canvasReach * 1.1;
  setSceneRect(-reach, -reach, 2 * reach, 2 * reach);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setTransformationAnchor(NoAnchor);
  setViewportUpdateMode(BoundingRectViewportUpdate);
  setFrameShape(NoFrame);
  setRenderHint(QPainter::Antialiasing);
  setAcceptDrops(false);  // The window takes dropped files.
  setContextMenuPolicy(Qt::PreventContextMenu);
  viewport()->setMouseTracking(true);
  setMinimumSize(360, 240);
  setAccessibleName(tr("Graph"));
}

GraphView::~GraphView() = default;

QRect GraphView::placeOf(const NodeId& id, const QRectF& part) const {
  return mapFromScene(part.translated(document_.position(id))).boundingRect();
}

void GraphView::panBy(QPoint pixels) {
  if (document_.graph().nodes.empty()) viewport()->update();
  keepsFitting_ = false;
  horizontalScrollBar()->setValue(horizontalScrollBar()->value() - pixels.x());
  verticalScrollBar()->setValue(verticalScrollBar()->value() - pixels.y());
}

void GraphView::zoomBy(qreal factor, QPoint fixed) {
  editors_.finish();
  const QPointF under = mapToScene(fixed);
  const qreal wanted = std::clamp(zoom() * factor, leastZoom, mostZoom);
  setTransform(QTransform::fromScale(wanted, wanted));
  panBy(fixed - mapFromScene(under));
}

void GraphView::fit() {
  editors_.finish();
  QRectF area;
  for (const QGraphicsItem* item : scene_->selectedItems()) area |= item->sceneBoundingRect();
  keepsFitting_ = area.isNull();
  frame(keepsFitting_ ? scene_->nodesExtent() : area);
}

void GraphView::frame(const QRectF& area) {
  const QSizeF room = viewport()->size().shrunkBy({18, 10, 18, 10});
  const qreal fitting =
      area.isEmpty() ? 1 : std::min(room.width() / area.width(), room.height() / area.height());
  const qreal wanted = std::clamp(fitting, leastZoom, 1.15);
  setTransform(QTransform::fromScale(wanted, wanted));
  centerOn(area.center());
}

void GraphView::reveal(const NodeId& id) {
  const NodeItem* item = scene_->node(id);
  if (item == nullptr) return;
  const bool readable = zoom() >= 0.5;
  if (readable && viewport()->rect().contains(placeOf(id, item->extent()))) return;
  editors_.finish();
  keepsFitting_ = false;
  if (readable) {
    ensureVisible(item, 12, 12);
  } else {
    frame(item->sceneBoundingRect().adjusted(-400, 0, 400, 0));  // With its neighbours.
  }
}

void GraphView::offerNodes() {
  const QPoint pointer = mapFromGlobal(QCursor::pos());
  offerNodesAt(rect().contains(pointer) ? pointer : rect().center());
}

void GraphView::offerNodesAt(QPoint point) {
  editors_.pickNode(
      point, [](const NodeSpec&) { return true; },
      [this, at = mapToScene(point)](const NodeSpec& spec) { addNode(spec, at); });
}

NodeId GraphView::addNode(const NodeSpec& spec, QPointF position) {
  keepsFitting_ = false;
  NodeId id = document_.graph().unusedId();
  document_.undoStack().push(new AddNode(document_, id, freshNode(spec), position.toPoint()));
  scene_->selectOnly(id);
  ensureVisible(scene_->node(id), 12, 12);
  return id;
}

void GraphView::deleteSelection() {
  const std::set<NodeId> ids = scene_->selectedNodes();
  scene_->clearSelection();
  if (!ids.empty()) document_.undoStack().push(new RemoveNodes(document_, ids));
}

void GraphView::renameSelection() {
  if (const std::set<NodeId> ids = scene_->selectedNodes(); ids.size() == 1) rename(*ids.begin());
}

void GraphView::rename(const NodeId& id) {
  const NodeShape& shape = scene_->node(id)->nodeShape();
  editors_.rename(id, shape.title, placeOf(id, shape.header()));
}

std::unique_ptr<Gesture> GraphView::gestureFor(const QMouseEvent& press) {
  const QPoint point = press.position().toPoint();
  if (press.button() == Qt::MiddleButton || spaceHeld_) return panGesture(*this, point, false);
  if (press.button() != Qt::LeftButton) return nullptr;
  const bool modified = press.modifiers().testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier);
  const Hit hit = hitAt(point);
  if (hit.part == Part::Canvas) {
    return modified ? boxGesture(*this, point, press.modifiers().testFlag(Qt::ShiftModifier))
                    : panGesture(*this, point, true);
  }
  // From afar the rows are not drawn, and a press anywhere takes the node.
  if (modified || hit.part == Part::Header || hit.part == Part::Body ||
      zoom() < smallestZoomWithRows) {
    return moveGesture(*this, point, hit.node->id(), modified);
  }
  return hit.part == Part::Socket ? wireGesture(*this, hit) : fieldGesture(*this, point, hit);
}

void GraphView::mousePressEvent(QMouseEvent* event) {
  if (gesture_) return;
  editors_.finish();
  keepsFitting_ = false;
  pressedAt_ = event->position().toPoint();
  dragging_ = false;
  gesture_ = gestureFor(*event);
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
  const QPoint point = event->position().toPoint();
  const Hit hit = hitAt(point);
  const bool plain = event->button() == Qt::LeftButton && event->modifiers() == Qt::NoModifier;
  if (plain && hit.part == Part::Canvas) {
    gesture_.reset();
    offerNodesAt(point);
  } else if (plain && hit.part == Part::Header) {
    gesture_.reset();
    rename(hit.node->id());
  } else {
    mousePressEvent(event);
  }
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
  const QPoint point = event->position().toPoint();
  if (!gesture_) {
    viewport()->setCursor(spaceHeld_ ? Qt::OpenHandCursor : cursorFor(hitAt(point)));
    return;
  }
  if (!dragging_ && (point - pressedAt_).manhattanLength() > clickSlackPixels) {
    dragging_ = true;
    editors_.hideHint();
  }
  if (dragging_) gesture_->drag(point);
}

void GraphView::mouseReleaseEvent(QMouseEvent* event) {
  const QPoint point = event->position().toPoint();
  const std::unique_ptr<Gesture> gesture = std::move(gesture_);
  viewport()->setCursor(cursorFor(hitAt(point)));
  if (!gesture) {
    if (event->button() == Qt::RightButton) showContextMenu(point);
  } else if (dragging_) {
    gesture->drop(point);
  } else {
    gesture->click();
  }
}

void GraphView::showContextMenu(QPoint point) {
  const Hit hit = hitAt(point);
  if (hit.node == nullptr) {
    offerNodesAt(point);
    return;
  }
  if (!hit.node->isSelected()) scene_->selectOnly(hit.node->id());
  emit nodeMenuWanted(mapToGlobal(point));
}

void GraphView::wheelEvent(QWheelEvent* event) {
  constexpr qreal zoomPerNotch = 1.15;
  zoomBy(std::pow(zoomPerNotch, event->angleDelta().y() / 120.0), event->position().toPoint());
}

void GraphView::keyPressEvent(QKeyEvent* event) {
  if (!hasFocus()) return;  // A key that an open editor had no use for.
  if (event->key() == Qt::Key_Space) {
    spaceHeld_ = true;
  } else if (event->key() == Qt::Key_Escape) {
    if (!gesture_) scene_->clearSelection();
    gesture_.reset();
    editors_.hideHint();
  } else {
    QGraphicsView::keyPressEvent(event);
  }
}

void GraphView::keyReleaseEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Space && !event->isAutoRepeat()) spaceHeld_ = false;
}

void GraphView::focusOutEvent(QFocusEvent* event) {
  spaceHeld_ = false;
  gesture_.reset();  // A dialog may swallow the release.
  QGraphicsView::focusOutEvent(event);
}

void GraphView::resizeEvent(QResizeEvent* event) {
  QGraphicsView::resizeEvent(event);
  if (keepsFitting_) frame(scene_->nodesExtent());
}

bool GraphView::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QGraphicsView::viewportEvent(event);
  const auto& help = static_cast<const QHelpEvent&>(*event);
  QToolTip::showText(help.globalPos(), plainToolTip(toolTipFor(hitAt(help.pos()))), this);
  return true;
}

void GraphView::drawBackground(QPainter* painter, const QRectF& rect) {
  painter->fillRect(rect.adjusted(-1, -1, 1, 1), theme::colors().canvas);
  qreal pitch = 32;
  while (pitch * zoom() < 20) pitch *= 2;
  const QRect cells = QRectF(rect.topLeft() / pitch, rect.size() / pitch).toAlignedRect();
  const QSizeF dot = QSizeF(2, 2) / zoom();
  painter->setRenderHint(QPainter::Antialiasing, false);
  for (int row = cells.top(); row <= cells.bottom(); ++row) {
    for (int column = cells.left(); column <= cells.right(); ++column) {
      painter->fillRect(QRectF(QPointF(column, row) * pitch, dot), theme::colors().grid);
    }
  }
  painter->setRenderHint(QPainter::Antialiasing);
  if (!document_.graph().nodes.empty()) return;
  painter->setPen(theme::colors().quietText);
  painter->drawText(mapToScene(viewport()->rect()).boundingRect(), Qt::AlignCenter,
                    tr("Double-click to add a node,\nor drop a graph or a picture made from one."));
}

}  // namespace gesso::ui
