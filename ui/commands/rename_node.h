#pragma once

#include <QUndoCommand>

#include "ui/document/document.h"

namespace gesso::ui {

// An empty title gives the node its type's again.
class RenameNode final : public QUndoCommand {
 public:
  RenameNode(Document& document, NodeId id, std::string title)
      : QUndoCommand(Document::tr("Rename")),
        document_(document),
        id_(std::move(id)),
        before_(document.graph().nodes.at(id_).title),
        after_(std::move(title)) {
    setObsolete(after_ == before_);
  }

  void redo() override { document_.setTitle(id_, after_); }
  void undo() override { document_.setTitle(id_, before_); }

 private:
  Document& document_;
  NodeId id_;
  std::string before_;
  std::string after_;
};

}  // namespace gesso::ui
