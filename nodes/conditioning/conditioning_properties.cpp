#include "engine/sampling/conditioning.h"
#include "nodes/conditioning/conditioning_nodes.h"

namespace gesso {

template <>
inline constexpr const char* socketType<NoiseRange> = "TIMESTEPS_RANGE";

// Nodes that mask, time and combine a prompt, or a positive and a negative one, all at once.
namespace nodes {
namespace {

// The prompts so far, if the node combines; those that it limits; and its result.
struct Side {
  Input<Conditioning> earlier;
  Input<Conditioning> added;
  Output<Conditioning> result;
};

constexpr Side sideOf(const char* earlier, const char* added, const char* result,
                      Role role = Role::None) {
  return {{.name = earlier, .tooltip = "The prompts so far, which stay as they are.", .role = role},
          {.name = added, .tooltip = "The prompts to add.", .role = role},
          {.name = result, .tooltip = "The prompts, for a sampler."}};
}

constexpr Side lone = sideOf("cond", "cond_NEW", "CONDITIONING");
constexpr Side positive = sideOf("positive", "positive_NEW", "positive", Role::Positive);
constexpr Side negative = sideOf("negative", "negative_NEW", "negative", Role::Negative);
constexpr Input<double> strength{.name = "strength",
                                 .tooltip = "How much the added prompts count within the mask.",
                                 .initial = 1,
                                 .range = {0, 10},
                                 .step = 0.01};
constexpr Input<Choice> crop{
    .name = "set_cond_area",
    .tooltip = "With mask bounds, the model sees only the rectangle around the mask.",
    .among = "default|mask bounds"};
constexpr Input<ImageMask> mask{.name = "mask", .tooltip = "Where they count.", .optional = true};
constexpr Input<NoiseRange> timesteps{
    .name = "timesteps", .tooltip = "When they count.", .optional = true};
constexpr const char* hooks = "hooks";

constexpr Input<double> start{.name = "start_percent",
                              .tooltip = "0 is the model's highest noise, and 1 is none.",
                              .initial = 0,
                              .range = {0, 1},
                              .step = 0.001};
constexpr Input<double> end{.name = "end_percent",
                            .tooltip = "On the same scale.",
                            .initial = 1,
                            .range = {0, 1},
                            .step = 0.001};
constexpr Output<NoiseRange> during{.name = "TIMESTEPS_RANGE", .tooltip = "From start to end."};
constexpr Output<NoiseRange> before{.name = "BEFORE_RANGE", .tooltip = "Up to the start."};
constexpr Output<NoiseRange> after{.name = "AFTER_RANGE", .tooltip = "From the end on."};

void makeRanges(RunContext& /*run*/, NodeCall& call) {
  if (call.get(start) > call.get(end))
    call.warn(end.name, "It is before the start, so the range is empty.");
  call.set(during, NoiseRange{call.get(start), call.get(end)});
  call.set(before, NoiseRange{0, call.get(start)});
  call.set(after, NoiseRange{call.get(end), 1});
}

void setProperties(NodeCall& call, const Side& side) {
  const Conditioning* earlier = call.find(side.earlier);
  Conditioning result = earlier != nullptr ? *earlier : Conditioning();
  for (const Prompt& added : call.get(side.added).prompts) {
    Prompt& prompt = result.prompts.emplace_back(added);
    if (const NoiseRange* range = call.find(timesteps)) prompt.range = *range;
    if (!call.has(mask.name)) continue;
    prompt.mask = call.get(mask).values;
    prompt.maskStrength = call.get(strength);
    prompt.areaFollowsMask = call.get(crop) != "default";
  }
  requireFewEnoughPrompts(result.prompts.size(), side.added);
  call.set(side.result, std::move(result));
}

enum class Form : std::uint8_t { Limits, LimitsAndCombines, Combines };

NodeType propertiesNode(NodeSpec spec, const std::vector<Side>& sides, Form form) {
  for (const Side& side : sides) {
    if (form != Form::Limits) spec.inputs.push_back(side.earlier);
    spec.outputs.push_back(side.result);
  }
  for (const Side& side : sides) spec.inputs.push_back(side.added);
  if (form != Form::Combines) {
    const InputSpec hooksSocket{.name = hooks,
                                .type = "HOOKS",
                                .tooltip = "Gesso has no hooks. Leave it unconnected.",
                                .optional = true};
    spec.inputs.insert(spec.inputs.end(), {strength, crop, mask, hooksSocket, timesteps});
  }
  return {std::move(spec), [sides, form](RunContext& /*run*/, NodeCall& call) {
            if (call.has(hooks))
              throw InputError(hooks, badInput("Gesso has no hooks. Use Load LoRA on the model."));
            if (form != Form::Combines && !call.has(mask.name) && call.get(strength) != 1)
              call.warn(strength.name, "It counts only with a mask. Connect one.");
            for (const Side& side : sides) setProperties(call, side);
          }};
}

}  // namespace

NodeType conditioningTimestepsRange() {
  return {{.id = "ConditioningTimestepsRange",
           .title = "Timesteps Range",
           .summary = "A part of the way from noise to picture, and the parts around it.",
           .inputs = {start, end},
           .outputs = {during, before, after}},
          makeRanges};
}

NodeType conditioningSetProperties() {
  return propertiesNode({.id = "ConditioningSetProperties",
                         .title = "Cond Set Props",
                         .summary = "Limits a prompt to a mask and a range of noise."},
                        {lone}, Form::Limits);
}

NodeType conditioningSetPropertiesAndCombine() {
  return propertiesNode({.id = "ConditioningSetPropertiesAndCombine",
                         .title = "Cond Set Props Combine",
                         .summary = "Limits a prompt, and adds it to others."},
                        {lone}, Form::LimitsAndCombines);
}

NodeType pairConditioningSetProperties() {
  return propertiesNode({.id = "PairConditioningSetProperties",
                         .title = "Cond Pair Set Props",
                         .summary = "Limits a positive and a negative prompt alike."},
                        {positive, negative}, Form::Limits);
}

NodeType pairConditioningSetPropertiesAndCombine() {
  return propertiesNode({.id = "PairConditioningSetPropertiesAndCombine",
                         .title = "Cond Pair Set Props Combine",
                         .summary = "Limits a pair of prompts, and adds it to others."},
                        {positive, negative}, Form::LimitsAndCombines);
}

NodeType pairConditioningCombine() {
  return propertiesNode({.id = "PairConditioningCombine",
                         .title = "Cond Pair Combine",
                         .summary = "Combines two pairs of positive and negative prompts."},
                        {sideOf("positive_A", "positive_B", "positive", Role::Positive),
                         sideOf("negative_A", "negative_B", "negative", Role::Negative)},
                        Form::Combines);
}

}  // namespace nodes
}  // namespace gesso
