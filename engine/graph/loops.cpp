#include "engine/graph/loops.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <unordered_map>

#include "engine/core/format.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/traversal.h"

namespace gesso {
namespace {

class LoopFinder {
 public:
  LoopFinder(const Graph& flat, const NodeCatalogue& catalogue)
      : flat_(flat), catalogue_(catalogue) {}

  Loops find() {
    const auto isPartOfLoop = [&](const Node& node) { return partOf(node) != LoopPart::None; };
    if (std::ranges::none_of(flat_.nodes | std::views::values, isPartOfLoop)) return {};
    for (const NodeId& id : traverse(flat_).order) place(id, flat_.nodes.at(id));
    for (const Loop& loop : loops_.all) {
      if (loop.end.empty())
        report(loop.start, "This loop has no end. Link a node inside it to an End Loop node.");
    }
    return std::move(loops_);
  }

 private:
  // Sets of loops, with a bit for each.
  struct Upstream {
    std::uint64_t open = 0;
    std::uint64_t ended = 0;
  };

  static int innermostOf(std::uint64_t loops) { return 63 - std::countl_zero(loops); }

  LoopPart partOf(const Node& node) const {
    const NodeSpec* spec = catalogue_.find(node.type);
    return spec != nullptr ? spec->traits.loop : LoopPart::None;
  }

  Upstream upstreamOf(const Node& node) {
    const NodeSpec* spec = catalogue_.find(node.type);
    Upstream all;
    for (const auto& [name, binding] : node.inputs) {
      const auto* link = std::get_if<Link>(&binding);
      const InputSpec* input = spec != nullptr ? inputOf(*spec, name, node) : nullptr;
      if (link == nullptr ||
          (spec != nullptr && (input == nullptr || !isChosen(*spec, *input, node))))
        continue;
      all.open |= upstream_[link->node].open;
      all.ended |= upstream_[link->node].ended;
    }
    return all;
  }

  void place(const NodeId& id, const Node& node) {
    Upstream here = upstreamOf(node);
    const int around = innermostOf(here.open);
    if (const std::uint64_t both = here.open & here.ended; both != 0) {
      report(id, formatted("It reads both from inside the loop of {} and from that loop's result. "
                           "Take all that it needs through the loop's end.",
                           describeNode(flat_, loops_.all[innermostOf(both)].start)));
      here.ended &= ~both;
    } else if (around != noLoop && here.open != nestings_[around]) {
      const int other = innermostOf(here.open & ~nestings_[around]);
      report(id, formatted("It is inside the loops of both {} and {}. To nest them, link the outer "
                           "one's index to the inner one's start.",
                           describeNode(flat_, loops_.all[other].start),
                           describeNode(flat_, loops_.all[around].start)));
    }
    here.open = around != noLoop ? nestings_[around] : 0;
    if (partOf(node) == LoopPart::Start) open(id, around, here);
    if (partOf(node) == LoopPart::End) close(id, around, here);
    if (here.open != 0) loops_.innermost[id] = innermostOf(here.open);
    upstream_[id] = here;
  }

  void open(const NodeId& id, int outer, Upstream& here) {
    if (std::ssize(loops_.all) == mostLoops)
      return report(id, formatted("A graph may have {} loops at most. Remove some.", mostLoops));
    here.open |= std::uint64_t{1} << loops_.all.size();
    nestings_.push_back(here.open);
    loops_.all.push_back(
        {.start = id, .outer = outer, .depth = static_cast<int>(std::popcount(here.open))});
  }

  void close(const NodeId& id, int index, Upstream& here) {
    if (index == noLoop)
      return report(id, "It ends no loop. Link it to a node that depends on a Start Loop node.");
    Loop& loop = loops_.all[index];
    if (loop.end.empty()) {
      loop.end = id;
    } else {
      report(id, formatted("The loop of {} ends at {} already. Remove one of the two ends.",
                           describeNode(flat_, loop.start), describeNode(flat_, loop.end)));
    }
    here.open &= ~(std::uint64_t{1} << index);
    here.ended |= std::uint64_t{1} << index;
  }

  void report(const NodeId& id, std::string message) {
    loops_.problems.push_back({.node = id, .message = std::move(message)});
  }

  const Graph& flat_;
  const NodeCatalogue& catalogue_;
  Loops loops_;
  std::vector<std::uint64_t> nestings_;  // Each loop, with those around it.
  std::unordered_map<NodeId, Upstream> upstream_;
};

}  // namespace

Loops findLoops(const Graph& flat, const NodeCatalogue& catalogue) {
  return LoopFinder(flat, catalogue).find();
}

}  // namespace gesso
