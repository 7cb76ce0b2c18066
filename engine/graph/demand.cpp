#include "engine/graph/demand.h"

#include <algorithm>
#include <unordered_set>

#include "engine/graph/branch_problem.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/loops.h"
#include "engine/graph/traversal.h"

namespace gesso {
namespace {

// What `targets` lead to by links, and from inside a loop to its start and its end.
std::unordered_set<NodeId> reachedFrom(std::span<const NodeId> targets, const Graph& flat,
                                       const NodeCatalogue& catalogue, const Loops& loops,
                                       bool followsLazyInputs) {
  std::unordered_set<NodeId> reached;
  for (std::vector<NodeId> open(targets.begin(), targets.end()); !open.empty();) {
    const NodeId id = std::move(open.back());
    open.pop_back();
    const Node* node = flat.find(id);
    if (node == nullptr || !reached.insert(id).second) continue;
    if (const int around = loops.around(id); around != noLoop)
      open.insert(open.end(), {loops.all[around].start, loops.all[around].end});
    const NodeSpec* spec = followsLazyInputs ? nullptr : catalogue.find(node->type);
    for (const auto& [name, binding] : node->inputs) {
      const auto* link = std::get_if<Link>(&binding);
      const InputSpec* input =
          link != nullptr && spec != nullptr ? inputOf(*spec, name, *node) : nullptr;
      if (link != nullptr &&
          (input == nullptr || (!input->isLazy && isChosen(*spec, *input, *node))))
        open.push_back(link->node);
    }
  }
  return reached;
}

}  // namespace

NeededNodes neededNodes(const Graph& flat, const NodeCatalogue& catalogue,
                        std::span<const NodeId> targets) {
  const Loops loops = findLoops(flat, catalogue);
  std::vector<NodeId> roots(targets.begin(), targets.end());
  if (!loops.all.empty()) {
    const auto possible = reachedFrom(targets, flat, catalogue, loops, /*followsLazyInputs=*/true);
    for (const Loop& loop : loops.all) {
      if (possible.contains(loop.start)) roots.push_back(loop.end);
    }
  }
  NeededNodes needed{traverse(flat, roots).order};
  const auto certain = reachedFrom(targets, flat, catalogue, loops, /*followsLazyInputs=*/false);
  for (const NodeId& id : needed.order) {
    if (!certain.contains(id)) needed.conditional.insert(id);
  }
  return needed;
}

void excuseUnneededNodes(std::span<Problem> problems, const Graph& flat,
                         const NodeCatalogue& catalogue, std::span<const NodeId> targets) {
  if (!hasErrors(problems)) return;
  const std::vector<NodeId> outputs = expectedOutputs(flat, catalogue);
  if (targets.empty()) targets = outputs;
  if (targets.empty()) return;
  const NeededNodes needed = neededNodes(flat, catalogue, targets);
  const std::unordered_set<NodeId> all(needed.order.begin(), needed.order.end());
  for (Problem& problem : problems) {
    if (problem.severity != Severity::Error || problem.node.empty()) continue;
    const bool isConditional = needed.conditional.contains(problem.node);
    if (isConditional) problem.message += onlyInItsBranch;
    if (isConditional || !all.contains(problem.node)) problem.severity = Severity::Warning;
  }
}

}  // namespace gesso
