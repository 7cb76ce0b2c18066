#pragma once

#include <QUndoCommand>
#include <set>

#include "ui/document/document.h"

namespace gesso::ui {

// Removes nodes, the links that read from them, and the parameter targets that name them.
class RemoveNodes final : public QUndoCommand {
 public:
  RemoveNodes(Document& document, const std::set<NodeId>& ids);

  void redo() override;
  void undo() override;

 private:
  struct Removed {
    NodeId id;
    Node node;
    Placement placement;
  };

  Document& document_;
  std::vector<Removed> nodes_;
  std::vector<std::pair<InputRef, Link>> links_;
  std::map<std::string, Parameter> parametersBefore_;
  std::map<std::string, Parameter> parametersAfter_;
};

}  // namespace gesso::ui
