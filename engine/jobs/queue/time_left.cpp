#include "engine/jobs/queue/time_left.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "engine/core/format.h"
#include "engine/core/text.h"
#include "engine/formats/graph/merged_catalogue.h"
#include "engine/graph/flatten.h"

namespace gesso {
namespace {

bool isCostless(const InputSpec& input) {
  return input.kind == InputKind::Seed || input.outputName || input.role == Role::Prompt ||
         input.role == Role::Costless;
}

}  // namespace

Workload workloadOf(const Job& job) {
  Workload work;
  std::string description = join(job.targets, " ");
  const NodeCatalogue& catalogue = installedNodeCatalogue();
  const Graph flat = flatten(job.graph, catalogue).graph;
  for (const auto& [id, node] : flat.nodes) {
    description += "\n" + node.type;
    const NodeSpec* spec = catalogue.find(node.type);
    for (const auto& [input, binding] : node.inputs) {
      const auto* value = std::get_if<Value>(&binding);
      const InputSpec* declared = spec != nullptr ? spec->input(input) : nullptr;
      if (value == nullptr || declared == nullptr || isCostless(*declared)) continue;
      if (const auto* count = value->getIf<std::int64_t>();
          count != nullptr && declared->role == Role::Steps && !spec->traits.decides) {
        work.steps += static_cast<double>(*count);
      } else {
        description += formatted(" {}={}", input, value->toString());
      }
    }
  }
  work.key = formatted("{:016x}", XXH3_64bits(description.data(), description.size()));
  return work;
}

void TimeLeft::follow(const Event& event) {
  if (const auto* forecast = std::get_if<Forecast>(&event)) {
    // A later forecast leaves out the branches that were not chosen.
    for (auto& [id, node] : nodes_) node.left = 0;
    for (const NodeForecast& node : forecast->nodes) {
      nodes_[node.node].left = node.seconds;
      nodes_[node.node].callsLeft = node.calls;
    }
  } else if (const auto* progress = std::get_if<Progress>(&event)) {
    if (progress->secondsPerStep <= 0) return;
    NodeTime& node = nodes_[progress->node];
    const int stepsLeft = std::max(node.callsLeft, 1) * progress->steps - progress->step;
    node.spent = node.finished + progress->secondsPerStep * progress->step;
    node.left = progress->secondsPerStep * stepsLeft;
    node.hasSteps = true;
  } else if (const auto* finished = std::get_if<NodeFinished>(&event)) {
    NodeTime& node = nodes_[finished->node];
    node.spent = node.finished = (finished->isFirstCall ? 0 : node.finished) + finished->seconds;
    if (!finished->cached && --node.callsLeft > 0) node.left = finished->seconds * node.callsLeft;
    if (finished->isLastCall) node.left = 0;
  }
}

std::optional<double> TimeLeft::seconds() const {
  if (nodes_.empty()) return std::nullopt;
  double left = 0;
  for (const auto& [id, node] : nodes_) left += node.left;
  return left;
}

double TimeLeft::share() const {
  double spent = 0;
  for (const auto& [id, node] : nodes_) spent += node.spent;
  return spent > 0 ? spent / (spent + seconds().value_or(0)) : 0;
}

std::optional<Pace> TimeLeft::pace(const Workload& work) const {
  double stepping = 0;
  double other = 0;
  for (const auto& [id, node] : nodes_)
    (node.hasSteps ? stepping : other) += node.spent + node.left;
  if (stepping == 0) return std::nullopt;
  return work.steps > 0 ? Pace{other, stepping / work.steps} : Pace{other + stepping, 0};
}

}  // namespace gesso
