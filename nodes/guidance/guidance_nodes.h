#pragma once

#include "engine/node_api/add_patch.h"
#include "engine/node_api/node_type.h"
#include "engine/sampling/sampler_hooks.h"

// Nodes that change how a model's estimates are guided.
namespace gesso::nodes {

std::vector<NodeType> guidanceAdjustmentNodes();
std::vector<NodeType> guidanceCorrectionNodes();
std::vector<NodeType> skipLayerNodes();

inline std::vector<NodeType> guidanceNodes() {
  std::vector<NodeType> all;
  for (const auto group : {guidanceAdjustmentNodes, guidanceCorrectionNodes, skipLayerNodes}) {
    for (NodeType& type : group()) all.push_back(std::move(type));
  }
  return all;
}

namespace guiding {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "The model to change."};
constexpr Output<DiffusionModel> changed{.name = "MODEL", .tooltip = "The model, for a sampler."};

constexpr Input<double> startingAt(double initial) {
  return {.name = "start_percent",
          .tooltip = "When it starts: 0 is the model's highest noise, and 1 is none.",
          .initial = initial,
          .range = {0, 1},
          .step = 0.001};
}
constexpr Input<double> endingAt(double initial) {
  return {.name = "end_percent",
          .tooltip = "When it stops, on the same scale.",
          .initial = initial,
          .range = {0, 1},
          .step = 0.001};
}

// By the schedule that the model has at this node, as in ComfyUI.
inline SigmaRange levelsBetween(const NodeCall& call, const Input<double>& start,
                                const Input<double>& end) {
  if (call.get(start) > call.get(end)) {
    throw InputError(end.name, badInput("It is under start_percent, so the node would never act. "
                                        "Raise it, or bypass the node."));
  }
  const NoiseSchedule& schedule = call.get(model).schedule;
  return {schedule.sigmaAtFraction(call.get(start)), schedule.sigmaAtFraction(call.get(end))};
}

template <typename Technique, typename... Settings>
void setWithPatch(NodeCall& call, Settings... settings) {
  DiffusionModel result = call.get(model);
  addPatch<Technique>(result, model, std::move(settings)...);
  call.set(changed, std::move(result));
}

}  // namespace guiding
}  // namespace gesso::nodes
