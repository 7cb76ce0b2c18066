#pragma once

#include <QUndoCommand>

#include "ui/commands/command_id.h"
#include "ui/document/document.h"

namespace gesso::ui {

// Gives an input a value or a link, or takes away what it has.
class SetInput final : public QUndoCommand {
 public:
  SetInput(Document& document, InputRef input, std::optional<Binding> binding,
           GestureId gesture = noGesture)
      : document_(document),
        input_(std::move(input)),
        gesture_(gesture),
        before_(document.binding(input_)),
        after_(std::move(binding)) {
    if (!after_) {
      setText(Document::tr("Disconnect"));
    } else if (std::holds_alternative<Link>(*after_)) {
      setText(Document::tr("Connect"));
    } else {
      setText(Document::tr("Set %1").arg(QString::fromStdString(input_.input)));
    }
    setObsolete(after_ == before_);
  }

  void redo() override { document_.setBinding(input_, after_); }
  void undo() override { document_.setBinding(input_, before_); }
  int id() const override { return static_cast<int>(CommandId::SetInput); }

  // One drag is one undo step; a drag that ends where it began is none.
  bool mergeWith(const QUndoCommand* other) override {
    const auto& next = static_cast<const SetInput&>(*other);
    if (gesture_ == noGesture || next.gesture_ != gesture_ || next.input_ != input_) return false;
    after_ = next.after_;
    setObsolete(after_ == before_);
    return true;
  }

 private:
  Document& document_;
  InputRef input_;  // Ids, not pointers: undo may delete and recreate the node.
  GestureId gesture_;
  std::optional<Binding> before_;
  std::optional<Binding> after_;
};

}  // namespace gesso::ui
