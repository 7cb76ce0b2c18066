#include "ui/commands/remove_nodes.h"

namespace gesso::ui {

RemoveNodes::RemoveNodes(Document& document, const std::set<NodeId>& ids)
    : QUndoCommand(Document::tr("Delete")),
      document_(document),
      parametersBefore_(document.graph().parameters) {
  const Graph& graph = document.graph();
  for (const auto& [id, node] : graph.nodes) {
    if (ids.contains(id)) {
      nodes_.push_back({id, node, graph.layout.nodes.at(id)});
      continue;
    }
    for (const auto& [name, binding] : node.inputs) {
      const auto* link = std::get_if<Link>(&binding);
      if (link != nullptr && ids.contains(link->node)) {
        links_.emplace_back(InputRef{id, name}, *link);
      }
    }
  }
  for (auto [name, parameter] : parametersBefore_) {
    const auto dropped = std::erase_if(
        parameter.targets, [&](const InputRef& target) { return ids.contains(target.node); });
    if (dropped == 0 || !parameter.targets.empty()) parametersAfter_[name] = std::move(parameter);
  }
  setObsolete(nodes_.empty());
}

void RemoveNodes::redo() {
  for (const auto& [input, link] : links_) document_.setBinding(input, std::nullopt);
  for (const Removed& removed : nodes_) document_.eraseNode(removed.id);
  document_.setParameters(parametersAfter_);
}

void RemoveNodes::undo() {
  for (const auto& [id, node, placement] : nodes_) document_.insertNode(id, node, placement);
  for (const auto& [input, link] : links_) document_.setBinding(input, link);
  document_.setParameters(parametersBefore_);
}

}  // namespace gesso::ui
