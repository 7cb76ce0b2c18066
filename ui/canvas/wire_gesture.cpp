#include <algorithm>

#include "engine/graph/validate.h"
#include "ui/canvas/gesture.h"
#include "ui/canvas/graph_view.h"
#include "ui/commands/set_input.h"
#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

// The end of a wire that stays where it is.
struct Anchor {
  NodeId node;
  Row row;

  bool isOutput() const { return row.kind == RowKind::Output; }
};

struct Connection {
  Link link;
  InputRef input;
};

Connection connectionOf(const Anchor& anchor, const NodeId& node, const Row& row) {
  if (anchor.isOutput()) return {{anchor.node, anchor.row.output}, {node, row.name}};
  return {{node, row.output}, {anchor.node, anchor.row.name}};
}

// The socket that a wire means when it names none: one of its type, and a free one if it can.
const Row* fittingRow(const NodeShape& shape, const Anchor& anchor) {
  const Row* found = nullptr;
  for (const Row& row : shape.rows) {
    if (!row.hasSocket() || row.kind == anchor.row.kind || row.type != anchor.row.type) continue;
    if (found == nullptr || (found->linked && !row.linked)) found = &row;
  }
  return found;
}

class Wiring final : public Gesture {
 public:
  Wiring(GraphView& view, const Hit& hit) : view_(view), anchor_{hit.node->id(), *hit.row} {
    if (hit.row->linked) pickUp({hit.node->id(), hit.row->name});
    wire_.setZValue(10);
    view.graphScene().addItem(&wire_);
  }

  ~Wiring() override { showPickedUp(true); }

  void drag(QPoint point) override {
    showPickedUp(false);
    const Hit target = targetAt(point);
    const auto refusal = refusalOf(target);
    const bool snaps = target.row != nullptr && !refusal;
    const QPointF fixed = view_.document().position(anchor_.node) + anchor_.row.socket();
    const QPointF loose =
        snaps ? target.node->pos() + target.row->socket() : view_.mapToScene(point);
    wire_.route(anchor_.isOutput() ? fixed : loose, anchor_.isOutput() ? loose : fixed,
                refusal ? theme::colors().faintText : theme::typeColor(anchor_.row.type));
    if (refusal) {
      view_.editors().showHint(*refusal, {point, QSize(1, 16)});
    } else {
      view_.editors().hideHint();
    }
  }

  void drop(QPoint point) override {
    const Hit target = targetAt(point);
    if (const auto refusal = refusalOf(target)) {
      view_.editors().showHint(*refusal, {point, QSize(1, 16)});
    } else if (target.row != nullptr) {
      link(connectionOf(anchor_, target.node->id(), *target.row));
    } else if (pickedUp_) {
      push(*pickedUp_, std::nullopt);
    } else if (target.node == nullptr) {
      offerFittingNodes(point);
    }
  }

 private:
  // Dragging from a linked input takes hold of its wire's end.
  void pickUp(const InputRef& input) {
    pickedUp_ = input;
    const Link& link = *view_.document().graph().nodes.at(input.node).link(input.input);
    const NodeItem* source = view_.graphScene().node(link.node);
    if (const Row* row = source != nullptr ? source->nodeShape().output(link.output) : nullptr) {
      anchor_ = {link.node, *row};
    }
  }

  void showPickedUp(bool visible) {
    LinkItem* item = pickedUp_ ? view_.graphScene().wire(*pickedUp_) : nullptr;
    if (item != nullptr) item->setVisible(visible);
  }

  Hit targetAt(QPoint point) const {
    Hit hit = view_.graphScene().hitAt(view_.mapToScene(point));
    if (hit.node == nullptr) return hit;
    if (hit.row != nullptr && hit.row->hasSocket() && hit.row->kind != anchor_.row.kind) return hit;
    if (hit.node->id() == anchor_.node) return {hit.part, hit.node};
    return {hit.part, hit.node, fittingRow(hit.node->nodeShape(), anchor_)};
  }

  std::optional<QString> refusalOf(const Hit& target) const {
    if (target.node == nullptr) return std::nullopt;
    if (target.row == nullptr) {
      if (target.node->id() == anchor_.node) return std::nullopt;
      return (anchor_.isOutput() ? GraphView::tr("This node has no %1 input.")
                                 : GraphView::tr("This node has no %1 output."))
          .arg(toQt(anchor_.row.type));
    }
    const auto [link, input] = connectionOf(anchor_, target.node->id(), *target.row);
    const Document& document = view_.document();
    const auto reason = linkRefusal(document.graph(), document.catalogue(), link, input);
    return reason ? std::optional(toQt(*reason)) : std::nullopt;
  }

  void link(const Connection& connection) {
    if (!pickedUp_ || *pickedUp_ == connection.input) {
      push(connection.input, connection.link);
      return;
    }
    QUndoStack& stack = view_.document().undoStack();
    stack.beginMacro(GraphView::tr("Reconnect"));
    push(*pickedUp_, std::nullopt);
    push(connection.input, connection.link);
    stack.endMacro();
  }

  void push(const InputRef& input, std::optional<Binding> binding) {
    view_.document().undoStack().push(new SetInput(view_.document(), input, std::move(binding)));
  }

  void offerFittingNodes(QPoint point) {
    const auto fits = [anchor = anchor_](const NodeSpec& spec) {
      return fittingRow(shapeOf(freshNode(spec), &spec), anchor) != nullptr;
    };
    const auto add = [&view = view_, anchor = anchor_,
                      at = view_.mapToScene(point)](const NodeSpec& spec) {
      const NodeShape shape = shapeOf(freshNode(spec), &spec);
      const Row& row = *fittingRow(shape, anchor);
      QUndoStack& stack = view.document().undoStack();
      stack.beginMacro(GraphView::tr("Add Node"));
      const auto [link, input] = connectionOf(anchor, view.addNode(spec, at - row.socket()), row);
      stack.push(new SetInput(view.document(), input, link));
      stack.endMacro();
    };
    view_.editors().pickNode(point, fits, add);
  }

  GraphView& view_;
  Anchor anchor_;
  std::optional<InputRef> pickedUp_;
  LinkItem wire_;
};

}  // namespace

std::unique_ptr<Gesture> wireGesture(GraphView& view, const Hit& hit) {
  return std::make_unique<Wiring>(view, hit);
}

}  // namespace gesso::ui
