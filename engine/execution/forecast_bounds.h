#pragma once

#include <span>

#include "engine/execution/job_plan.h"
#include "engine/execution/segment.h"

namespace gesso {

// Whether the node decides how many of its steps it takes, as a language model does.
bool mayStopEarly(const NodeSpec& spec);

// Sums the forecasts of calls into one for each node, in the order of their first calls.
class NodeForecasts {
 public:
  void add(NodeForecast call);
  std::vector<NodeForecast> take() { return std::move(nodes_); }

 private:
  std::vector<NodeForecast> nodes_;
  std::map<NodeId, std::size_t> indices_;
};

// The forecast that a client gets for a plan of the segment's steps up to `horizon`. If some are
// provisional or lie past it, its figures are bounds that hold for `otherBranches` too, and it says
// why. What cannot be bounded more closely is bounded by the budget.
Forecast boundedForecast(const JobPlan& plan, const Segment& segment, std::size_t horizon,
                         std::span<const Forecast> otherBranches, const Graph& flat);

}  // namespace gesso
