#pragma once

#include <QUndoCommand>

#include "ui/document/document.h"

namespace gesso::ui {

class AddNode final : public QUndoCommand {
 public:
  AddNode(Document& document, NodeId id, Node node, QPoint position)
      : QUndoCommand(Document::tr("Add Node")),
        document_(document),
        id_(std::move(id)),
        node_(std::move(node)),
        position_(position) {}

  void redo() override { document_.insertNode(id_, node_, {position_.x(), position_.y()}); }
  void undo() override { document_.eraseNode(id_); }

 private:
  Document& document_;
  NodeId id_;
  Node node_;
  QPointF position_;
};

}  // namespace gesso::ui
