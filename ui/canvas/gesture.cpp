#include "ui/canvas/gesture.h"

#include <QGraphicsRectItem>

#include "ui/canvas/graph_view.h"
#include "ui/commands/move_nodes.h"
#include "ui/commands/set_input.h"
#include "ui/editors/scrub.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

class Pan final : public Gesture {
 public:
  Pan(GraphView& view, QPoint start, bool clickDeselects)
      : view_(view), last_(start), clickDeselects_(clickDeselects) {}

  void drag(QPoint point) override {
    view_.viewport()->setCursor(Qt::ClosedHandCursor);
    view_.panBy(point - std::exchange(last_, point));
  }

  void click() override {
    if (clickDeselects_) view_.graphScene().clearSelection();
  }

 private:
  GraphView& view_;
  QPoint last_;
  bool clickDeselects_;
};

class Box final : public Gesture {
 public:
  Box(GraphView& view, QPoint start, bool keepsSelection)
      : view_(view), start_(view.mapToScene(start)) {
    if (keepsSelection) kept_ = view.graphScene().selectedNodes();
    QColor fill = theme::colors().accent;
    fill.setAlpha(28);
    box_.setBrush(fill);
    box_.setPen(QPen(theme::colors().accent, 0));
    box_.setZValue(10);
    view.graphScene().addItem(&box_);
  }

  void drag(QPoint point) override {
    box_.setRect(QRectF(start_, view_.mapToScene(point)).normalized());
    QPainterPath area;
    area.addRect(box_.rect());
    view_.graphScene().setSelectionArea(area);
    for (const NodeId& id : kept_) view_.graphScene().node(id)->setSelected(true);
  }

 private:
  GraphView& view_;
  QPointF start_;
  std::set<NodeId> kept_;
  QGraphicsRectItem box_;
};

class Move final : public Gesture {
 public:
  Move(GraphView& view, QPoint start, NodeId id, bool toggles)
      : view_(view),
        start_(view.mapToScene(start)),
        id_(std::move(id)),
        gesture_(view.newGestureId()),
        toggles_(toggles),
        wasSelected_(view.graphScene().node(id_)->isSelected()) {
    GraphScene& scene = view.graphScene();
    if (!wasSelected_ && !toggles) scene.clearSelection();
    scene.node(id_)->setSelected(true);
    for (const NodeId& node : scene.selectedNodes()) from_[node] = view.document().position(node);
  }

  void drag(QPoint point) override {
    const QPoint offset = (view_.mapToScene(point) - start_).toPoint();
    MoveNodes::Positions to = from_;
    for (auto& [node, position] : to) position += offset;
    view_.document().undoStack().push(new MoveNodes(view_.document(), std::move(to), gesture_));
  }

  void click() override {
    if (toggles_) {
      view_.graphScene().node(id_)->setSelected(!wasSelected_);
    } else {
      view_.graphScene().selectOnly(id_);
    }
  }

 private:
  GraphView& view_;
  QPointF start_;
  NodeId id_;
  GestureId gesture_;
  bool toggles_;
  bool wasSelected_;
  MoveNodes::Positions from_;
};

// A click edits the value, or rolls the dice. A drag scrubs a number.
class Field final : public Gesture {
 public:
  Field(GraphView& view, QPoint start, const Hit& hit)
      : view_(view),
        start_(start),
        input_{hit.node->id(), hit.row->name},
        row_(*hit.row),
        onDice_(hit.part == Part::Dice),
        from_(view.document().graph().nodes.at(input_.node).value(*row_.input)),
        gesture_(view.newGestureId()) {}

  void drag(QPoint point) override {
    const auto value = scrubbed(*row_.input, from_, point.x() - start_.x());
    if (onDice_ || !value) return;
    scrubbing_ = true;
    view_.document().undoStack().push(new SetInput(view_.document(), input_, *value, gesture_));
  }

  void click() override {
    if (onDice_) {
      view_.editors().rollSeed(input_);
    } else {
      view_.editors().editValue(input_.node, row_, view_.placeOf(input_.node, row_.field()));
    }
  }

  void drop(QPoint point) override {
    if (!scrubbing_ && view_.placeOf(input_.node, row_.rect).contains(point)) click();
  }

 private:
  GraphView& view_;
  QPoint start_;
  InputRef input_;
  Row row_;
  bool onDice_;
  Value from_;
  GestureId gesture_;
  bool scrubbing_ = false;
};

}  // namespace

std::unique_ptr<Gesture> panGesture(GraphView& view, QPoint start, bool clickDeselects) {
  return std::make_unique<Pan>(view, start, clickDeselects);
}

std::unique_ptr<Gesture> boxGesture(GraphView& view, QPoint start, bool keepsSelection) {
  return std::make_unique<Box>(view, start, keepsSelection);
}

std::unique_ptr<Gesture> moveGesture(GraphView& view, QPoint start, const NodeId& id,
                                     bool toggles) {
  return std::make_unique<Move>(view, start, id, toggles);
}

std::unique_ptr<Gesture> fieldGesture(GraphView& view, QPoint start, const Hit& hit) {
  return std::make_unique<Field>(view, start, hit);
}

}  // namespace gesso::ui
