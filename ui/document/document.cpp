#include "ui/document/document.h"

namespace gesso::ui {

const NodeSpec* Document::spec(const NodeId& id) const {
  const Node* node = graph_.find(id);
  return node != nullptr ? catalogue_.find(node->type) : nullptr;
}

std::optional<Binding> Document::binding(const InputRef& input) const {
  const auto& inputs = graph_.nodes.at(input.node).inputs;
  const auto found = inputs.find(input.input);
  if (found == inputs.end()) return std::nullopt;
  return found->second;
}

QPointF Document::position(const NodeId& id) const {
  const Placement& placement = graph_.layout.nodes.at(id);
  return {placement.x, placement.y};
}

void Document::reset(Graph graph, Origin origin) {
  graph_ = std::move(graph);
  origin_ = std::move(origin);
  undoStack_.clear();
  emit wasReset();
  emit originChanged();
  emit meaningChanged();
}

void Document::markSaved(const Path& path) {
  origin_ = {.path = path, .writable = true};
  undoStack_.setClean();
  emit originChanged();
}

void Document::insertNode(const NodeId& id, Node node, Placement placement) {
  graph_.nodes[id] = std::move(node);
  graph_.layout.nodes[id] = std::move(placement);
  emit nodeInserted(id);
  emit meaningChanged();
}

void Document::eraseNode(const NodeId& id) {
  graph_.nodes.erase(id);
  graph_.layout.nodes.erase(id);
  emit nodeErased(id);
  emit meaningChanged();
}

void Document::setBinding(const InputRef& input, const std::optional<Binding>& binding) {
  auto& inputs = graph_.nodes.at(input.node).inputs;
  if (binding) {
    inputs[input.input] = *binding;
  } else {
    inputs.erase(input.input);
  }
  emit inputChanged(input);
  emit meaningChanged();
}

void Document::setTitle(const NodeId& id, const std::string& title) {
  graph_.nodes.at(id).title = title;
  emit titleChanged(id);
  emit meaningChanged();
}

void Document::setPosition(const NodeId& id, QPointF position) {
  Placement& placement = graph_.layout.nodes.at(id);
  placement.x = position.x();
  placement.y = position.y();
  emit nodeMoved(id);
}

void Document::setParameters(std::map<std::string, Parameter> parameters) {
  graph_.parameters = std::move(parameters);
  emit meaningChanged();
}

}  // namespace gesso::ui
