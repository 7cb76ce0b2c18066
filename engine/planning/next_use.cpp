#include "engine/planning/next_use.h"

#include "engine/core/format.h"

namespace gesso {

UseCalendar::UseCalendar(std::span<const NodeTrace> traces, const Situation& situation)
    : traces_(traces), situation_(situation) {
  for (std::size_t node = 0; node < traces.size(); ++node) {
    for (const TracedWeight& weight : traces[node].weights) users_[weight.key].push_back(node);
  }
}

NextUse UseCalendar::after(std::size_t node, const Holding& weight) const {
  NextUse use{.order = traces_.size()};
  if (const auto found = users_.find(weight.key); found != users_.end()) {
    const auto later = std::ranges::upper_bound(found->second, node);
    if (later != found->second.end()) return {.when = NextUse::When::InThisJob, .order = *later};
    use = {.when = NextUse::When::OnARepeat, .order = traces_.size() - 1 - found->second.back()};
  }
  for (std::size_t job = 0; job < situation_.queuedFiles.size(); ++job) {
    if (situation_.queuedFiles[job].contains(weight.file))
      return {NextUse::When::InTheQueue, job, use.order};
  }
  return use;
}

NextUse UseCalendar::after(std::size_t node, const Slab& slab) const {
  NextUse soonest{.order = traces_.size()};
  for (const Slab::Place& place : slab.places)
    soonest = std::min(soonest, after(node, Holding{place.key, slab.file}));
  return soonest;
}

std::string UseCalendar::describe(const NextUse& use) const {
  switch (use.when) {
    case NextUse::When::InThisJob:
      return formatted("next by node {}", traces_[use.order].node);
    case NextUse::When::InTheQueue:
      return formatted("next by job {} in the queue", use.queued + 1);
    case NextUse::When::OnARepeat:
      return "not until this graph runs again";
    case NextUse::When::Never:
      break;
  }
  return "not by this run or any in the queue";
}

}  // namespace gesso
