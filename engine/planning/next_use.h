#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/planning/planner.h"

namespace gesso {

// When a weight is needed again. The nearer compares less.
struct NextUse {
  // People run a graph again and again, so the job is taken to repeat once the queue is empty.
  enum class When : std::uint8_t { InThisJob, InTheQueue, OnARepeat, Never };

  When when = When::Never;
  std::size_t queued = 0;
  // In this job, the node. In a later one it counts back from the last node: the earlier a node is,
  // the likelier its result is cached, as a prompt's is when only the seed changes.
  std::size_t order = 0;
  auto operator<=>(const NextUse&) const = default;
};

class UseCalendar {
 public:
  UseCalendar(std::span<const NodeTrace> traces, const Situation& situation);

  NextUse after(std::size_t node, const Holding& weight) const;
  // That of its weight that is needed soonest.
  NextUse after(std::size_t node, const Slab& slab) const;
  // Goes on from "needed furthest ahead: ".
  std::string describe(const NextUse& use) const;

 private:
  std::span<const NodeTrace> traces_;
  const Situation& situation_;
  std::map<std::string, std::vector<std::size_t>> users_;
};

}  // namespace gesso
