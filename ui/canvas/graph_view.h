#pragma once

#include <QGraphicsView>
#include <memory>

#include "ui/canvas/gesture.h"
#include "ui/canvas/graph_scene.h"
#include "ui/commands/command_id.h"
#include "ui/editors/editors.h"

namespace gesso::ui {

// The canvas. It turns presses into gestures, which edit the document through commands.
class GraphView : public QGraphicsView {
  Q_OBJECT

 public:
  GraphView(Document& document, ModelLibrary& library, QWidget* parent = nullptr);
  ~GraphView() override;

  Document& document() { return document_; }
  GraphScene& graphScene() { return *scene_; }
  Editors& editors() { return editors_; }
  GestureId newGestureId() { return ++lastGesture_; }

  qreal zoom() const { return transform().m11(); }
  // Where a part of a node is, in this widget's pixels.
  QRect placeOf(const NodeId& id, const QRectF& part) const;
  void panBy(QPoint pixels);
  void zoomBy(qreal factor, QPoint fixed);
  // Shows the selection, or else everything.
  void fit();
  void reveal(const NodeId& id);

  // Opens the menu of nodes at the pointer.
  void offerNodes();
  NodeId addNode(const NodeSpec& spec, QPointF position);
  void deleteSelection();
  void renameSelection();

 signals:
  void nodeMenuWanted(QPoint globalPosition);

 protected:
  void mousePressEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void keyReleaseEvent(QKeyEvent* event) override;
  void focusOutEvent(QFocusEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  bool viewportEvent(QEvent* event) override;
  void drawBackground(QPainter* painter, const QRectF& rect) override;

 private:
  Hit hitAt(QPoint point) const { return scene_->hitAt(mapToScene(point)); }
  std::unique_ptr<Gesture> gestureFor(const QMouseEvent& press);
  void showContextMenu(QPoint point);
  void offerNodesAt(QPoint point);
  void rename(const NodeId& id);
  void frame(const QRectF& area);

  Document& document_;
  GraphScene* scene_ = nullptr;
  Editors editors_;
  std::unique_ptr<Gesture> gesture_;
  GestureId lastGesture_ = noGesture;
  QPoint pressedAt_;
  bool dragging_ = false;
  bool spaceHeld_ = false;
  bool keepsFitting_ = true;  // Until the user takes over, the whole graph stays in view.
};

}  // namespace gesso::ui
