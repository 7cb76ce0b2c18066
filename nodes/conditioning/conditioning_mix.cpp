#include <algorithm>

#include "engine/ops/arithmetic.h"
#include "engine/sampling/conditioning.h"
#include "nodes/conditioning/conditioning_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Conditioning> base{
    .name = "conditioning_to",
    .tooltip = "The prompts to change. They keep their areas and controls."};
constexpr Input<Conditioning> other{.name = "conditioning_from",
                                    .tooltip = "The prompt to bring in."};
constexpr Input<double> baseShare{
    .name = "conditioning_to_strength",
    .tooltip = "1 gives conditioning_to, and 0 gives conditioning_from.",
    .initial = 1,
    .range = {0, 1},
    .step = 0.01};
constexpr Input<Conditioning> first{.name = "conditioning_1", .tooltip = "Some prompts."};
constexpr Input<Conditioning> second{.name = "conditioning_2", .tooltip = "More prompts."};
constexpr Input<Conditioning> blanked{.name = "conditioning", .tooltip = "The prompts to blank."};
constexpr Input<Conditioning> scaled{.name = "conditioning", .tooltip = "The prompts to scale."};
constexpr Input<double> multiplier{.name = "multiplier",
                                   .tooltip = "What to multiply their encoded values by.",
                                   .initial = 1,
                                   .range = {-100, 100},
                                   .step = 0.01};
constexpr Output<Conditioning> mixed{.name = "CONDITIONING",
                                     .tooltip = "The prompts, for a sampler."};

void requireOneWidth(const Tensor& own, const Tensor& brought) {
  if (own.size(-1) == brought.size(-1)) return;
  throw InputError(other.name,
                   badInput("It was encoded {} wide, and conditioning_to {} wide. Encode both with "
                            "the same CLIP.",
                            brought.size(-1), own.size(-1)));
}

const Prompt& broughtIn(NodeCall& call) {
  const std::vector<Prompt>& prompts = call.get(other).prompts;
  if (prompts.size() > 1)
    call.warn(other.name,
              formatted("It has {} prompts, and only the first is used.", prompts.size()));
  for (const Prompt& own : call.get(base).prompts)
    requireOneWidth(own.hidden, prompts.front().hidden);
  return prompts.front();
}

void average(RunContext& /*run*/, NodeCall& call) {
  const Prompt& brought = broughtIn(call);
  const double share = call.get(baseShare);
  Conditioning result = call.get(base);
  for (Prompt& prompt : result.prompts) {
    // A longer prompt is cut short, and a shorter one counts as zeros from its end on.
    const std::int64_t tokens = std::min(prompt.hidden.size(1), brought.hidden.size(1));
    ops::Assembly sum(prompt.hidden.shape());
    sum.add(prompt.hidden * share, {});
    sum.add(ops::slice(brought.hidden, 1, 0, tokens) * (1 - share), {});
    prompt.hidden = sum.whole();
    if (!brought.pooled.defined()) continue;
    if (!prompt.pooled.defined()) prompt.pooled = brought.pooled;
    requireOneWidth(prompt.pooled, brought.pooled);
    prompt.pooled = ops::addScaled(prompt.pooled * share, brought.pooled, 1 - share);
  }
  call.set(mixed, std::move(result));
}

void combine(RunContext& /*run*/, NodeCall& call) {
  Conditioning result = call.get(first);
  std::ranges::copy(call.get(second).prompts, std::back_inserter(result.prompts));
  requireFewEnoughPrompts(result.prompts.size(), second);
  call.set(mixed, std::move(result));
}

void concatenate(RunContext& /*run*/, NodeCall& call) {
  const Prompt& brought = broughtIn(call);
  Conditioning result = call.get(base);
  for (Prompt& prompt : result.prompts) prompt.append(brought.hidden, brought.tokenMask);
  call.set(mixed, std::move(result));
}

void zeroOut(RunContext& /*run*/, NodeCall& call) {
  Conditioning result = call.get(blanked);
  for (Prompt& prompt : result.prompts) {
    prompt.hidden = ops::zeros(prompt.hidden.shape());
    if (prompt.pooled.defined()) prompt.pooled = ops::zeros(prompt.pooled.shape());
  }
  call.set(mixed, std::move(result));
}

void multiply(RunContext& /*run*/, NodeCall& call) {
  Conditioning result = call.get(scaled);
  for (Prompt& prompt : result.prompts) {
    prompt.hidden = prompt.hidden * call.get(multiplier);
    if (prompt.pooled.defined()) prompt.pooled = prompt.pooled * call.get(multiplier);
  }
  call.set(mixed, std::move(result));
}

}  // namespace

void requireFewEnoughPrompts(std::size_t count, const Input<Conditioning>& blamed) {
  constexpr std::size_t mostPrompts = 256;
  if (count <= mostPrompts) return;
  throw InputError(blamed.name,
                   badInput("Together they are {} prompts, and the limit is {}. Combine fewer.",
                            count, mostPrompts));
}

NodeType conditioningAverage() {
  return {{.id = "ConditioningAverage",
           .title = "Conditioning Average",
           .summary = "Blends two encoded prompts into one.",
           .inputs = {base, other, baseShare},
           .outputs = {mixed}},
          average};
}

NodeType conditioningCombine() {
  return {{.id = "ConditioningCombine",
           .title = "Conditioning (Combine)",
           .summary = "Has the sampler run each prompt by itself, and average what they give.",
           .inputs = {first, second},
           .outputs = {mixed}},
          combine};
}

NodeType conditioningConcat() {
  return {{.id = "ConditioningConcat",
           .title = "Conditioning (Concat)",
           .summary = "Joins two encoded prompts end to end, so that their words mingle less.",
           .inputs = {base, other},
           .outputs = {mixed}},
          concatenate};
}

NodeType conditioningZeroOut() {
  return {{.id = "ConditioningZeroOut",
           .title = "Conditioning Zero Out",
           .summary = "Replaces an encoded prompt with zeros, which some models take as no prompt.",
           .inputs = {blanked},
           .outputs = {mixed}},
          zeroOut};
}

NodeType conditioningMultiply() {
  return {{.id = "ConditioningMultiply",
           .title = "Conditioning (Multiply)",
           .summary = "Scales an encoded prompt.",
           .inputs = {scaled, multiplier},
           .outputs = {mixed}},
          multiply};
}

}  // namespace gesso::nodes
