#include "engine/planning/graph_room.h"

#include "engine/core/format.h"

namespace gesso {

GraphPlan GraphRoom::place(const NodeTrace& trace, const GraphNeeds& needs, NodeSchedule& node) {
  NodeForecast& forecast = node.forecast;
  const std::uint64_t budget = budgetOf(trace, target_);
  const std::uint64_t spare = budget - std::min(budget, forecast.peakBytes);
  // A graph has its activations to itself, since they must stay at the same addresses. The driver
  // keeps its launches, for which an eighth of its own overhead is allowed.
  const std::uint64_t wanted =
      needs.edgeBytes + target_.overhead.fixedBytes / 8 +
      static_cast<std::uint64_t>(static_cast<double>(forecast.activationBytes) *
                                 (1 + target_.overhead.fragmentation));
  GraphPlan plan;
  const auto drop = [&] {
    plan.dropsOld = wereDropped_ = true;
    bytes_ = 0;
  };
  if (!node.evictions.empty() || bytes_ > spare) drop();
  if (needs.edgeBytes > 0) {
    if (forecast.streamedBytes > 0 || trace.splits != Splits()) {
      plan.whyNot = "weights are streamed or work is split to fit the budget";
    } else if (needs.areHeld && !wereDropped_) {
      plan.isAllowed = true;
    } else if (wanted > spare) {
      plan.whyNot = formatted("one would take {}, and the budget leaves {}", formatBytes(wanted),
                              formatBytes(spare));
    } else {
      if (bytes_ + wanted > spare) drop();
      bytes_ += wanted;
      plan.isAllowed = true;
    }
  }
  forecast.peakBytes += forecast.graphBytes = bytes_;
  return plan;
}

}  // namespace gesso
