#pragma once

#include <QUndoCommand>

#include "ui/commands/command_id.h"
#include "ui/document/document.h"

namespace gesso::ui {

class MoveNodes final : public QUndoCommand {
 public:
  using Positions = std::map<NodeId, QPointF>;

  MoveNodes(Document& document, Positions positions, GestureId gesture = noGesture)
      : QUndoCommand(Document::tr("Move")),
        document_(document),
        gesture_(gesture),
        after_(std::move(positions)) {
    for (const auto& [node, position] : after_) before_[node] = document.position(node);
    setObsolete(after_ == before_);
  }

  void redo() override { apply(after_); }
  void undo() override { apply(before_); }
  int id() const override { return static_cast<int>(CommandId::MoveNodes); }

  bool mergeWith(const QUndoCommand* other) override {
    const auto& next = static_cast<const MoveNodes&>(*other);
    if (gesture_ == noGesture || next.gesture_ != gesture_) return false;
    after_ = next.after_;
    setObsolete(after_ == before_);
    return true;
  }

 private:
  void apply(const Positions& positions) {
    for (const auto& [node, position] : positions) document_.setPosition(node, position);
  }

  Document& document_;
  GestureId gesture_;
  Positions before_;
  Positions after_;
};

}  // namespace gesso::ui
