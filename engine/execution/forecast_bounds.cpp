#include "engine/execution/forecast_bounds.h"

#include <algorithm>

#include "engine/core/text.h"

namespace gesso {
namespace {

void takeLargerBytes(NodeForecast& node, const NodeForecast& other) {
  node.residentBytes = std::max(node.residentBytes, other.residentBytes);
  node.streamedBytes = std::max(node.streamedBytes, other.streamedBytes);
  node.activationBytes = std::max(node.activationBytes, other.activationBytes);
  node.peakBytes = std::max(node.peakBytes, other.peakBytes);
  node.graphBytes = std::max(node.graphBytes, other.graphBytes);
}

void takeLargerOf(Forecast& forecast, const Forecast& other) {
  forecast.peakBytes = std::max(forecast.peakBytes, other.peakBytes);
  forecast.hostPeakBytes = std::max(forecast.hostPeakBytes, other.hostPeakBytes);
  forecast.outputBytes = std::max(forecast.outputBytes, other.outputBytes);
  for (NodeForecast& node : forecast.nodes) {
    const auto same = std::ranges::find(other.nodes, node.node, &NodeForecast::node);
    if (!node.isBound || same == other.nodes.end()) continue;
    takeLargerBytes(node, *same);
    node.calls = std::max(node.calls, same->calls);
    if (same->seconds <= node.seconds) continue;
    forecast.seconds += same->seconds - std::exchange(node.seconds, same->seconds);
    node.measures = same->measures;
  }
}

// Each takes as long as its node's planned calls do. Returns how many there are.
std::size_t addCallsPast(std::size_t horizon, const Segment& segment, Forecast& forecast) {
  std::map<NodeId, int> counts;
  std::size_t total = 0;
  for (const JobStep& step : std::span(segment.steps).subspan(horizon)) {
    if (!step.runs) continue;
    ++total;
    if (counts[step.id]++ == 0 &&
        std::ranges::count(forecast.nodes, step.id, &NodeForecast::node) == 0)
      forecast.nodes.push_back({.node = step.id, .calls = 0});
  }
  for (NodeForecast& node : forecast.nodes) {
    const auto more = counts.find(node.node);
    if (more == counts.end()) continue;
    if (std::exchange(node.cached, false)) node.calls = 0;
    const double seconds =
        node.calls > 0 ? (node.seconds - node.loadingSeconds) / node.calls * more->second : 0;
    node.seconds += seconds;
    forecast.seconds += seconds;
    node.calls += more->second;
    node.isBound = true;
  }
  return total;
}

std::string describeSome(const Graph& flat, const std::vector<NodeId>& ids) {
  return ids.size() == 1
             ? describeNode(flat, ids.front())
             : formatted("{} and {} more", describeNode(flat, ids.front()), ids.size() - 1);
}

// The provisional steps that the plan has nothing on, from the one that it starts with.
std::vector<NodeId> unplannedNodes(const JobPlan& plan, const Segment& segment,
                                   std::size_t horizon) {
  std::vector<NodeId> ids;
  for (std::size_t i = 0; i < horizon; ++i) {
    const JobStep& step = segment.steps[i];
    if (step.runs && step.isProvisional && !plan.steps.contains(i) &&
        std::ranges::count(ids, step.id) == 0)
      ids.push_back(step.id);
  }
  return ids;
}

}  // namespace

bool mayStopEarly(const NodeSpec& spec) {
  return spec.traits.decides && spec.input(Role::Steps) != nullptr;
}

void NodeForecasts::add(NodeForecast call) {
  const auto [index, isNew] = indices_.try_emplace(call.node, nodes_.size());
  if (isNew) return nodes_.push_back(std::move(call));
  NodeForecast& node = nodes_[index->second];
  if (call.cached) return;
  if (node.cached) {
    node = std::move(call);
    return;
  }
  takeLargerBytes(node, call);
  node.seconds += call.seconds;
  node.loadingSeconds += call.loadingSeconds;
  node.isBound = node.isBound || call.isBound;
  ++node.calls;
  for (Measure& measure : call.measures) {
    const auto same = std::ranges::find(node.measures, measure.kind, &Measure::kind);
    if (same == node.measures.end()) {
      node.measures.push_back(std::move(measure));
    } else {
      same->seconds += measure.seconds;
    }
  }
}

Forecast boundedForecast(const JobPlan& plan, const Segment& segment, std::size_t horizon,
                         std::span<const Forecast> otherBranches, const Graph& flat) {
  Forecast forecast = plan.forecast;
  const std::size_t laterCalls = addCallsPast(horizon, segment, forecast);
  if (laterCalls == 0 && segment.decidedBy.empty()) return forecast;
  for (const Forecast& other : otherBranches) takeLargerOf(forecast, other);
  forecast.decidedBy = segment.decidedBy;

  std::vector<std::string> reasons;
  if (!segment.decidedBy.empty()) {
    reasons.push_back(formatted("What follows {} is planned again once that has run.",
                                describeSome(flat, segment.decidedBy)));
  }
  // A text's length in one vocabulary does not bound its length in the next encoder's.
  bool writesText = false;
  bool encodesIt = false;
  for (NodeForecast& node : forecast.nodes) {
    const auto step = std::ranges::find(segment.steps, node.node, &JobStep::id);
    if (node.cached || step == segment.steps.end()) continue;
    if (!mayStopEarly(*step->spec)) {
      encodesIt = encodesIt || (writesText && node.isBound && node.activationBytes > 0);
      continue;
    }
    node.isBound = writesText = true;
    reasons.push_back(formatted("{} is timed for all of its {}, and may stop sooner.",
                                describeNode(flat, node.node),
                                step->spec->input(Role::Steps)->name));
  }
  const std::vector<NodeId> unplanned = unplannedNodes(plan, segment, horizon);
  if (const auto& shortfall = plan.possibleShortfall) {
    reasons.push_back(formatted(
        "At its largest, {} would need {} and be refused.", describeNode(flat, shortfall->node),
        formatBytes(std::max(shortfall->deviceBytes, shortfall->hostBytes))));
  }
  if (!unplanned.empty())
    reasons.push_back(formatted("The time leaves out {}.", describeSome(flat, unplanned)));
  if (laterCalls > 0)
    reasons.push_back(
        formatted("The last {} calls of nodes are planned when their turn comes.", laterCalls));
  forecast.boundReason = join(reasons, " ");

  // Where memory is short, a plan for less work fills it with more weights or splits less.
  const bool isCramped = std::ranges::any_of(
      forecast.nodes, [](const NodeForecast& node) { return !node.measures.empty(); });
  if (isCramped || encodesIt || !unplanned.empty() || laterCalls > 0 ||
      segment.scenarios > mostScenarios) {
    forecast.boundReason += " Until then only the budget is sure to bound the peak.";
    forecast.peakBytes = forecast.budgetBytes;
    forecast.hostPeakBytes = forecast.hostBudgetBytes;
  }
  return forecast;
}

}  // namespace gesso
