#include "nodes/custom_sampling/custom_sampling_nodes.h"
#include "nodes/custom_sampling/wires.h"

namespace gesso::nodes {
namespace {

using namespace sampling;

constexpr Input<Conditioning> only{.name = "conditioning", .tooltip = positive.tooltip};
constexpr Input<Conditioning> first{.name = "cond1", .tooltip = positive.tooltip};
constexpr Input<Conditioning> middle{
    .name = "cond2",
    .tooltip = "A prompt between the other two, such as the picture to edit with no text."};
constexpr Input<double> firstScale{.name = "cfg_conds",
                                   .tooltip = "How strongly to go from cond2 towards cond1.",
                                   .initial = 8,
                                   .range = {0, 100},
                                   .step = 0.1};
constexpr Input<double> middleScale{
    .name = "cfg_cond2_negative",
    .tooltip = "How strongly to go from the negative prompt towards cond2.",
    .initial = 8,
    .range = {0, 100},
    .step = 0.1};
constexpr Input<Choice> style{
    .name = "style",
    .tooltip =
        "Regular adds the two guidances. Nested applies the second to the result of the first.",
    .among = "regular|nested"};
constexpr Output<Guider> guider{.name = "GUIDER", .tooltip = "For Sampler Custom (Advanced)."};

void basic(RunContext& /*run*/, NodeCall& call) {
  call.set(guider, Guider{call.share(model), call.share(only)});
}

void classifierFree(RunContext& /*run*/, NodeCall& call) { call.set(guider, plainGuider(call)); }

void dual(RunContext& /*run*/, NodeCall& call) {
  call.set(guider, Guider{.model = call.share(model),
                          .positive = call.share(first),
                          .negative = call.share(negative),
                          .scale = call.get(firstScale),
                          .middle = call.share(middle),
                          .middleScale = call.get(middleScale),
                          .isNested = call.get(style) == "nested"});
}

}  // namespace

std::vector<NodeType> guiderNodes() {
  return {
      {{.id = "BasicGuider",
        .title = "Basic Guider",
        .summary = "Follows one prompt, with no negative one.",
        .inputs = {model, only},
        .outputs = {guider}},
       basic},
      {{.id = "CFGGuider",
        .title = "CFG Guider",
        .summary = "Steers from a negative prompt towards a positive one, as KSampler does.",
        .inputs = {model, positive, negative, guidance},
        .outputs = {guider}},
       classifierFree},
      {{.id = "DualCFGGuider",
        .title = "Dual CFG Guider",
        .summary = "Steers between three prompts, as picture-editing models need.",
        .inputs = {model, first, middle, negative, firstScale, middleScale, style},
        .outputs = {guider}},
       dual},
  };
}

}  // namespace gesso::nodes
