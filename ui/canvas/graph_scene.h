#pragma once

#include <QGraphicsScene>
#include <set>

#include "ui/canvas/link_item.h"
#include "ui/canvas/node_item.h"
#include "ui/document/document.h"

namespace gesso::ui {

enum class Part : std::uint8_t { Canvas, Header, Body, Socket, Field, Dice };

// What is at a point. It is good only until the document next changes.
struct Hit {
  Part part = Part::Canvas;
  NodeItem* node = nullptr;
  const Row* row = nullptr;
};

// Mirrors the document as items. An edit touches only its node and that node's wires.
class GraphScene : public QGraphicsScene {
  Q_OBJECT

 public:
  explicit GraphScene(const Document& document);

  NodeItem* node(const NodeId& id) const;
  LinkItem* wire(const InputRef& input) const;
  Hit hitAt(QPointF point) const;
  std::set<NodeId> selectedNodes() const;
  QRectF nodesExtent() const;

  void selectOnly(const NodeId& id);
  void selectAll();
  void showRun(const NodeId& id, const NodeRun& run);
  void showProblems(std::span<const Problem> problems);

 private:
  struct Wire {
    Link link;
    LinkItem* item = nullptr;
  };

  void rebuild();
  void insertNode(const NodeId& id);
  void eraseNode(const NodeId& id);
  void reshapeNode(const NodeId& id);
  void moveNode(const NodeId& id);
  void dropWiresInto(const NodeId& id);
  void routeWiresOf(const NodeId& id);
  void route(const NodeId& id, const std::string& input);

  const Document& document_;
  std::map<NodeId, NodeItem*> nodes_;
  std::map<NodeId, std::map<std::string, Wire>> wiresInto_;
  std::map<NodeId, std::set<std::pair<NodeId, std::string>>> readersOf_;
  std::map<NodeId, int> outputsInUse_;  // All that is known of an unknown node's outputs.
};

}  // namespace gesso::ui
