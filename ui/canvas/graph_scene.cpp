#include "ui/canvas/graph_scene.h"

#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

constexpr qreal socketGrip = 20;
constexpr int mostUnknownOutputs = 64;

Hit hitOn(NodeItem* node, QPointF point) {
  const NodeShape& shape = node->nodeShape();
  if (shape.header().contains(point)) return {Part::Header, node};
  for (const Row& row : shape.rows) {
    if (row.hasSocket()) {
      if (point.y() < row.rect.top() || point.y() >= row.rect.bottom()) continue;
      if (std::abs(point.x() - row.socket().x()) <= socketGrip) return {Part::Socket, node, &row};
    }
    if (!row.rect.contains(point)) continue;
    if (row.kind != RowKind::Value) return {Part::Body, node, &row};
    return {row.dice().contains(point) ? Part::Dice : Part::Field, node, &row};
  }
  return {Part::Body, node};
}

}  // namespace

GraphScene::GraphScene(const Document& document) : document_(document) {
  // Wires are long and move often, which costs a spatial index more than it saves.
  setItemIndexMethod(NoIndex);
  connect(&document, &Document::wasReset, this, &GraphScene::rebuild);
  connect(&document, &Document::nodeInserted, this, &GraphScene::insertNode);
  connect(&document, &Document::nodeErased, this, &GraphScene::eraseNode);
  connect(&document, &Document::nodeMoved, this, &GraphScene::moveNode);
  connect(&document, &Document::titleChanged, this, &GraphScene::reshapeNode);
  connect(&document, &Document::inputChanged, this,
          [this](const InputRef& input) { reshapeNode(input.node); });
  rebuild();
}

NodeItem* GraphScene::node(const NodeId& id) const {
  const auto found = nodes_.find(id);
  return found == nodes_.end() ? nullptr : found->second;
}

LinkItem* GraphScene::wire(const InputRef& input) const {
  const auto wires = wiresInto_.find(input.node);
  if (wires == wiresInto_.end()) return nullptr;
  const auto found = wires->second.find(input.input);
  return found == wires->second.end() ? nullptr : found->second.item;
}

Hit GraphScene::hitAt(QPointF point) const {
  for (QGraphicsItem* item : items(point)) {
    if (auto* found = dynamic_cast<NodeItem*>(item)) return hitOn(found, point - found->pos());
  }
  return {};
}

std::set<NodeId> GraphScene::selectedNodes() const {
  std::set<NodeId> ids;
  for (QGraphicsItem* item : selectedItems()) {
    if (const auto* found = dynamic_cast<NodeItem*>(item)) ids.insert(found->id());
  }
  return ids;
}

QRectF GraphScene::nodesExtent() const {
  QRectF extent;
  for (const auto& [id, item] : nodes_) extent |= item->sceneBoundingRect();
  return extent;
}

void GraphScene::selectOnly(const NodeId& id) {
  clearSelection();
  if (NodeItem* item = node(id)) item->setSelected(true);
}

void GraphScene::selectAll() {
  QPainterPath everything;
  everything.addRect(nodesExtent());
  setSelectionArea(everything);
}

void GraphScene::showRun(const NodeId& id, const NodeRun& run) {
  if (NodeItem* item = node(id)) item->setRun(run);
}

void GraphScene::showProblems(std::span<const Problem> problems) {
  std::map<NodeId, std::vector<Problem>> byNode;
  for (const Problem& problem : problems) byNode[problem.node].push_back(problem);
  for (const auto& [id, item] : nodes_) item->setProblems(std::move(byNode[id]));
}

void GraphScene::rebuild() {
  clearSelection();
  nodes_.clear();
  wiresInto_.clear();
  readersOf_.clear();
  outputsInUse_.clear();
  clear();
  for (const auto& [id, node] : document_.graph().nodes) {
    for (const auto& [name, binding] : node.inputs) {
      const auto* link = std::get_if<Link>(&binding);
      if (link == nullptr || link->output >= mostUnknownOutputs) continue;
      outputsInUse_[link->node] = std::max(outputsInUse_[link->node], link->output + 1);
    }
  }
  for (const auto& [id, node] : document_.graph().nodes) insertNode(id);
}

void GraphScene::insertNode(const NodeId& id) {
  auto* item = new NodeItem(id);
  item->setPos(document_.position(id));
  nodes_[id] = item;
  reshapeNode(id);
  addItem(item);
}

void GraphScene::eraseNode(const NodeId& id) {
  dropWiresInto(id);
  NodeItem* item = nodes_.extract(id).mapped();
  removeItem(item);
  delete item;
  routeWiresOf(id);
}

void GraphScene::reshapeNode(const NodeId& id) {
  const Node& node = document_.graph().nodes.at(id);
  nodes_.at(id)->setShape(shapeOf(node, document_.spec(id), outputsInUse_[id]));
  dropWiresInto(id);
  for (const auto& [name, binding] : node.inputs) {
    const auto* link = std::get_if<Link>(&binding);
    if (link == nullptr) continue;
    auto* item = new LinkItem;
    addItem(item);
    wiresInto_[id][name] = {*link, item};
    readersOf_[link->node].emplace(id, name);
  }
  routeWiresOf(id);
}

void GraphScene::moveNode(const NodeId& id) {
  nodes_.at(id)->setPos(document_.position(id));
  routeWiresOf(id);
}

void GraphScene::dropWiresInto(const NodeId& id) {
  for (const auto& [name, wire] : wiresInto_[id]) {
    readersOf_[wire.link.node].erase({id, name});
    delete wire.item;
  }
  wiresInto_.erase(id);
}

void GraphScene::routeWiresOf(const NodeId& id) {
  for (const auto& [name, wire] : wiresInto_[id]) route(id, name);
  for (const auto& [reader, name] : readersOf_[id]) route(reader, name);
}

void GraphScene::route(const NodeId& id, const std::string& input) {
  const Wire& wire = wiresInto_.at(id).at(input);
  const NodeItem* target = nodes_.at(id);
  const Row* to = target->nodeShape().input(input);
  const NodeItem* source = node(wire.link.node);
  const Row* from = source != nullptr ? source->nodeShape().output(wire.link.output) : nullptr;
  const QPointF end = target->pos() + to->socket();
  if (from != nullptr) {
    wire.item->route(source->pos() + from->socket(), end,
                     theme::typeColor(from->type.empty() ? to->type : from->type));
  } else {
    wire.item->route(end - QPointF(36, 0), end, theme::colors().error);  // It comes from nowhere.
  }
}

}  // namespace gesso::ui
