#pragma once

#include <QObject>
#include <QPointF>
#include <QUndoStack>
#include <optional>

#include "engine/core/files.h"
#include "engine/graph/graph.h"

namespace gesso::ui {

// Where a graph came from.
struct Origin {
  Path path;              // Empty for a new graph.
  bool writable = false;  // Save may replace it: it is the user's, and in Gesso's own format.
};

// The graph being edited, in which every node has a placement. Only commands call the setters.
class Document : public QObject {
  Q_OBJECT

 public:
  explicit Document(NodeCatalogue catalogue) : catalogue_(std::move(catalogue)) {}

  const Graph& graph() const { return graph_; }
  const NodeCatalogue& catalogue() const { return catalogue_; }
  QUndoStack& undoStack() { return undoStack_; }
  const Origin& origin() const { return origin_; }
  bool isModified() const { return !undoStack_.isClean(); }

  // Nothing for a missing node, or one of an unknown type.
  const NodeSpec* spec(const NodeId& id) const;
  std::optional<Binding> binding(const InputRef& input) const;
  QPointF position(const NodeId& id) const;

  // Starts over with another graph and no history.
  void reset(Graph graph, Origin origin);
  void markSaved(const Path& path);

  void insertNode(const NodeId& id, Node node, Placement placement);
  void eraseNode(const NodeId& id);
  void setBinding(const InputRef& input, const std::optional<Binding>& binding);
  void setTitle(const NodeId& id, const std::string& title);
  void setPosition(const NodeId& id, QPointF position);
  void setParameters(std::map<std::string, Parameter> parameters);

 signals:
  void wasReset();
  void originChanged();
  void nodeInserted(const gesso::NodeId& id);
  void nodeErased(const gesso::NodeId& id);
  void nodeMoved(const gesso::NodeId& id);
  void titleChanged(const gesso::NodeId& id);
  void inputChanged(const gesso::InputRef& input);
  // After any change but a move.
  void meaningChanged();

 private:
  NodeCatalogue catalogue_;
  Graph graph_;
  Origin origin_;
  QUndoStack undoStack_;
};

}  // namespace gesso::ui
