#include "ui/document/document.h"

#include <algorithm>

namespace gesso::ui {
namespace {

template <typename Map>
std::optional<typename Map::mapped_type> valueIn(const Map& map, const NodeId& id) {
  const auto found = map.find(id);
  return found != map.end() ? std::optional(found->second) : std::nullopt;
}

template <typename Map, typename Changes>
void patchMap(Map& map, const Changes& changes) {
  for (const auto& [id, value] : changes) {
    if (value) {
      map[id] = *value;
    } else {
      map.erase(id);
    }
  }
}

Graph& holderIn(Graph& root, const ValueChange& change) {
  return change.subgraph.empty() ? root : *root.subgraph(change.subgraph);
}

}  // namespace

ValueChange exchangeValue(Graph& root, const ValueChange& change) {
  auto& inputs = holderIn(root, change).nodes.at(change.input.node).inputs;
  const auto old = inputs.extract(change.input.input);
  if (change.binding) inputs[change.input.input] = *change.binding;
  return {change.subgraph, change.input, old ? std::optional(old.mapped()) : std::nullopt};
}

const Graph& graphAt(const Graph& root, std::span<const NodeId> trail) {
  const Graph* graph = &root;
  for (const NodeId& id : trail) graph = subgraphOf(root, graph->nodes.at(id));
  return *graph;
}

Graph& graphAt(Graph& root, std::span<const NodeId> trail) {
  return trail.empty() ? root : *root.subgraph(graphAt(std::as_const(root), trail).title);
}

Document::Document(const NodeCatalogue& builtin, Graph root, Origin origin)
    : catalogue_(catalogueFor(root, builtin)), root_(std::move(root)), origin_(std::move(origin)) {}

std::shared_ptr<const Graph> Document::snapshot() const {
  if (!snapshot_) snapshot_ = std::make_shared<const Graph>(root_);
  return snapshot_;
}

const NodeSpec* Document::spec(const NodeId& id) const {
  const Node* found = open_->find(id);
  return found != nullptr ? catalogue_.find(found->type) : nullptr;
}

NodeId Document::flatId(const NodeId& id) const {
  return trail_.empty() ? id : gesso::flatId(trail_) + ":" + id;
}

NodeId Document::holderOf(const NodeId& flatId) const {
  const NodePath path = findFlat(root_, flatId).path;
  const bool isInside =
      path.size() > trail_.size() && std::equal(trail_.begin(), trail_.end(), path.begin());
  return isInside ? path[trail_.size()] : NodeId();
}

void Document::open(const NodePath& trail) {
  if (trail == trail_) return;
  NodePath wanted = trail;
  emit aboutToRemove();
  follow(std::move(wanted));
  emit rebuilt(true);
}

// Subgraphs are declared again, since the one that was open may have new sockets or defaults.
void Document::follow(NodePath trail) {
  trail_ = std::move(trail);
  open_ = &graphAt(root_, trail_);
  catalogue_ = catalogueFor(root_, catalogue_);
}

void Document::markSaved(const Path& path) {
  origin_ = {.path = path, .writable = true};
  undoStack_.setClean();
  emit originChanged();
}

Patch Document::inverse(const Patch& patch) const {
  Patch undo;
  for (const auto& [id, node] : patch.nodes) undo.nodes[id] = valueIn(open_->nodes, id);
  for (const auto& [id, place] : patch.placements)
    undo.placements[id] = valueIn(open_->layout.nodes, id);
  if (patch.groups) undo.groups = open_->layout.groups;
  if (patch.parameters) undo.parameters = open_->parameters;
  return undo;
}

void Document::apply(const Patch& patch) {
  if (std::ranges::any_of(patch.nodes, [](const auto& entry) { return !entry.second; }) ||
      (patch.groups && patch.groups->size() < open_->layout.groups.size())) {
    emit aboutToRemove();
  }
  snapshot_.reset();
  patchMap(open_->nodes, patch.nodes);
  patchMap(open_->layout.nodes, patch.placements);
  if (patch.groups) open_->layout.groups = *patch.groups;
  if (patch.parameters) open_->parameters = *patch.parameters;
  emit patched(patch);
  emit edited();
  if (!patch.nodes.empty() || patch.parameters) emit meaningChanged();
}

std::vector<ValueChange> Document::exchange(const std::vector<ValueChange>& changes) {
  std::vector<ValueChange> before;
  Patch visible;
  snapshot_.reset();
  for (const ValueChange& change : changes) {
    before.push_back(exchangeValue(root_, change));
    if (&holderIn(root_, change) == open_)
      visible.nodes[change.input.node] = node(change.input.node);
  }
  std::ranges::reverse(before);
  emit patched(visible);
  emit edited();
  emit meaningChanged();
  return before;
}

void Document::replace(Graph root, NodePath trail) {
  emit aboutToRemove();
  const bool moved = trail != trail_;
  snapshot_.reset();
  root_ = std::move(root);
  follow(std::move(trail));
  emit rebuilt(moved);
  emit edited();
  emit meaningChanged();
}

}  // namespace gesso::ui
