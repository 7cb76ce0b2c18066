#include "engine/models/patches/guidance_adjustments.h"
#include "nodes/guidance/guidance_nodes.h"

namespace gesso::nodes {
namespace {

using namespace guiding;

constexpr Input<double> scale{
    .name = "cfg",
    .tooltip = "In place of the sampler's. At 1 the negative prompt is not run.",
    .initial = 1,
    .range = {0, 100},
    .step = 0.1};
constexpr Input<double> start = startingAt(0);
constexpr Input<double> end = endingAt(1);
constexpr Input<double> parallelGain{
    .name = "eta",
    .tooltip = "Scales the guidance's part along the positive estimate, which saturates colours.",
    .initial = 1,
    .range = {-10, 10},
    .step = 0.01};
constexpr Input<double> longest{.name = "norm_threshold",
                                .tooltip = "The longest that the guidance may be. 0 is no limit.",
                                .initial = 5,
                                .range = {0, 50},
                                .step = 0.1};
constexpr Input<double> momentum{
    .name = "momentum",
    .tooltip = "How much of the last step's guidance to add. Under 0 it pushes away from that.",
    .initial = 0,
    .range = {-5, 1},
    .step = 0.01};
constexpr Input<double> low{.name = "scale_low",
                            .tooltip = "A gain for the guidance's large shapes.",
                            .initial = 1,
                            .range = {0, 10},
                            .step = 0.01};
constexpr Input<double> high{.name = "scale_high",
                             .tooltip = "A gain for its fine detail.",
                             .initial = 1.25,
                             .range = {0, 10},
                             .step = 0.01};
constexpr Input<int> cutoff{.name = "freq_cutoff",
                            .tooltip = "Where detail starts, in waves across the picture.",
                            .initial = 20,
                            .range = {1, 10000}};

void overrideScale(RunContext& /*run*/, NodeCall& call) {
  setWithPatch<GuidanceOverride>(
      call, SamplerHooks::Scale{call.get(scale), levelsBetween(call, start, end)});
}

void project(RunContext& /*run*/, NodeCall& call) {
  setWithPatch<ProjectedGuidance>(
      call,
      ProjectedGuidance::Settings{call.get(parallelGain), call.get(longest), call.get(momentum)});
}

void damp(RunContext& /*run*/, NodeCall& call) { setWithPatch<TangentialDamping>(call); }

void scaleFrequencies(RunContext& /*run*/, NodeCall& call) {
  setWithPatch<FrequencyScaling>(call, call.get(low), call.get(high), call.get(cutoff));
}

}  // namespace

std::vector<NodeType> guidanceAdjustmentNodes() {
  return {
      {{.id = "CFGOverride",
        .title = "CFG Override",
        .summary = "Sets cfg for a part of the run. Where two overlap, the later node wins.",
        .inputs = {model, scale, start, end},
        .outputs = {changed}},
       overrideScale},
      {{.id = "APG",
        .title = "Adaptive Projected Guidance",
        .summary = "Keeps a high cfg from saturating the picture.",
        .inputs = {model, parallelGain, longest, momentum},
        .outputs = {changed}},
       project},
      {{.id = "TCFG",
        .title = "Tangential Damping CFG",
        .summary = "Aligns the negative prompt's noise with the positive one's before guiding.",
        .inputs = {model},
        .outputs = {changed}},
       damp},
      {{.id = "FreSca",
        .title = "FreSca",
        .summary = "Guides large shapes and fine detail with different strengths.",
        .inputs = {model, low, high, cutoff},
        .outputs = {changed}},
       scaleFrequencies},
  };
}

}  // namespace gesso::nodes
