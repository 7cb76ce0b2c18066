#include "engine/ops/host_loops.h"
#include "nodes/mask/mask_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<ImageMask> mask{.name = "mask", .tooltip = "The mask to change."};
constexpr Input<double> level{.name = "value",
                              .tooltip = "Anything above this becomes 1, and the rest 0.",
                              .initial = 0.5,
                              .range = {0, 1},
                              .step = 0.01};
constexpr Output<ImageMask> result{.name = "MASK", .tooltip = "The changed mask."};

void invert(RunContext& /*run*/, NodeCall& call) {
  call.set(result, {ops::mapped(call.get(mask).values, [](float value) { return 1 - value; })});
}

void threshold(RunContext& /*run*/, NodeCall& call) {
  const auto limit = static_cast<float>(call.get(level));
  call.set(result, {ops::mapped(call.get(mask).values,
                                [&](float value) { return value > limit ? 1.0F : 0.0F; })});
}

}  // namespace

NodeType invertMask() {
  return {{.id = "InvertMask",
           .title = "Invert Mask",
           .summary = "Swaps what is masked and what is not.",
           .inputs = {mask},
           .outputs = {result}},
          invert};
}

NodeType thresholdMask() {
  return {{.id = "ThresholdMask",
           .title = "Threshold Mask",
           .summary = "Makes a soft mask hard.",
           .inputs = {mask, level},
           .outputs = {result}},
          threshold};
}

}  // namespace gesso::nodes
