#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "nodes/custom_sampling/custom_sampling_nodes.h"
#include "nodes/custom_sampling/wires.h"

namespace gesso::nodes {
namespace {

constexpr std::int64_t mostSteps = 10000;

constexpr Input<Sigmas> sigmas{.name = "sigmas", .tooltip = "The noise levels to change."};
constexpr Input<int> splitStep{.name = "step",
                               .tooltip = "How many steps the first part has.",
                               .initial = 0,
                               .range = {0, mostSteps}};
constexpr Input<double> lowShare{.name = "denoise",
                                 .tooltip = "The share of the steps that the second part has.",
                                 .initial = 1,
                                 .range = {0, 1},
                                 .step = 0.01};
constexpr Input<double> firstLevel{.name = "sigma",
                                   .tooltip = "The level to start at.",
                                   .initial = 136,
                                   .range = {0, 20000},
                                   .step = 0.001};
constexpr Input<int> pieces{.name = "steps",
                            .tooltip = "How many steps to cut each into.",
                            .initial = 2,
                            .range = {1, 100}};
constexpr Input<double> highest{
    .name = "start_at_sigma",
    .tooltip = "Steps that start above this level stay whole. Under 0, there is no such limit.",
    .initial = -1,
    .range = {-1, 20000},
    .step = 0.01};
constexpr Input<double> lowest{.name = "end_at_sigma",
                               .tooltip = "So do steps that start below this one.",
                               .initial = 12,
                               .range = {0, 20000},
                               .step = 0.01};
constexpr Input<Choice> spacing{
    .name = "spacing",
    .tooltip = "The new levels are even, or gather at a step's end (cosine) or its start (sine).",
    .among = "linear|cosine|sine"};
constexpr Input<Text> writtenLevels{
    .name = "sigmas",
    .tooltip = "The noise levels, from the first to the last, with commas or spaces between them.",
    .initial = "1, 0.5"};
constexpr Output<Sigmas> schedule{.name = "SIGMAS", .tooltip = "Those levels."};
constexpr Output<Sigmas> high{.name = "high_sigmas", .tooltip = "The first part."};
constexpr Output<Sigmas> low{.name = "low_sigmas",
                             .tooltip = "The second, from the level where that ends."};
constexpr Output<Sigmas> changed{.name = "SIGMAS", .tooltip = "The changed levels."};

Sigmas part(const std::vector<float>& levels, std::int64_t first, std::int64_t end) {
  return {{levels.begin() + std::min(first, std::ssize(levels)),
           levels.begin() + std::min(end, std::ssize(levels))}};
}

void split(RunContext& /*run*/, NodeCall& call) {
  const std::vector<float>& levels = call.get(sigmas).levels;
  call.set(high, part(levels, 0, call.get(splitStep) + 1));
  call.set(low, part(levels, call.get(splitStep), std::ssize(levels)));
}

void splitByShare(RunContext& /*run*/, NodeCall& call) {
  const std::vector<float>& levels = call.get(sigmas).levels;
  const std::int64_t steps = std::max<std::int64_t>(std::ssize(levels) - 1, 0);
  const std::int64_t lowSteps = std::llrint(static_cast<double>(steps) * call.get(lowShare));
  // As in ComfyUI, the first part is empty too if the second has no steps.
  call.set(high, part(levels, 0, lowSteps > 0 ? steps - lowSteps + 1 : 0));
  call.set(low, Sigmas{lastSteps(levels, lowSteps)});
}

void flip(RunContext& /*run*/, NodeCall& call) {
  Sigmas result = call.get(sigmas);
  std::ranges::reverse(result.levels);
  if (!result.levels.empty() && result.levels.front() == 0) result.levels.front() = 0.0001F;
  call.set(changed, std::move(result));
}

void setFirst(RunContext& /*run*/, NodeCall& call) {
  Sigmas result = call.get(sigmas);
  if (!result.levels.empty()) result.levels.front() = static_cast<float>(call.get(firstLevel));
  call.set(changed, std::move(result));
}

float spaced(float along, std::string_view kind) {
  const float angle = along * std::numbers::pi_v<float> / 2;
  return kind == "cosine" ? std::sin(angle) : kind == "sine" ? 1 - std::cos(angle) : along;
}

void extend(RunContext& /*run*/, NodeCall& call) {
  const std::vector<float>& levels = call.get(sigmas).levels;
  const std::vector<float> cuts = ops::evenSteps(0, 1, call.get(pieces) + 1);
  const auto top = static_cast<float>(call.get(highest));
  Sigmas result;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const float level = result.levels.emplace_back(levels[i]);
    if (i + 1 == levels.size() || level < static_cast<float>(call.get(lowest)) ||
        (top >= 0 && level > top))
      continue;
    for (const float cut : std::span(cuts).subspan(1, cuts.size() - 2))
      result.levels.push_back(spaced(cut, call.get(spacing)) * (levels[i + 1] - level) + level);
  }
  if (std::ssize(result.levels) - 1 > mostSteps) {
    throw InputError(pieces.name,
                     badInput("That makes {} steps, and the limit is {}. Cut them into fewer.",
                              result.levels.size() - 1, mostSteps));
  }
  call.set(changed, std::move(result));
}

// As in ComfyUI, anything may stand between the numbers. It would read 1e-3 as 1 and -3, though.
void readLevels(RunContext& /*run*/, NodeCall& call) {
  const std::string& text = call.get(writtenLevels);
  const char* const end = text.data() + text.size();
  Sigmas result;
  for (const char* at = text.data(); at < end;) {
    double level = 0;
    const bool mayStartNumber = (*at >= '0' && *at <= '9') || *at == '.' || *at == '-';
    const char* next = mayStartNumber ? std::from_chars(at, end, level).ptr : at;
    if (next != at) result.levels.push_back(static_cast<float>(level));
    at = std::max(next, at + 1);
  }
  if (result.levels.empty() || std::ssize(result.levels) - 1 > mostSteps) {
    throw InputError(writtenLevels.name,
                     badInput("It has {} numbers. Write from 1 to {}, such as 1, 0.5, 0.",
                              result.levels.size(), mostSteps + 1));
  }
  if (std::ranges::any_of(result.levels, [](float level) { return !(level >= 0); })) {
    throw InputError(writtenLevels.name,
                     badInput("It has a negative level. Write levels from 0 up, with commas."));
  }
  call.set(schedule, std::move(result));
}

}  // namespace

std::vector<NodeType> sigmaEditNodes() {
  return {
      {{.id = "ManualSigmas",
        .title = "Manual Sigmas",
        .summary = "A schedule that is written out, as distilled models need theirs.",
        .inputs = {writtenLevels},
        .outputs = {schedule}},
       readLevels},
      {{.id = "SplitSigmas",
        .title = "Split Sigmas",
        .summary = "Cuts a schedule in two at a step.",
        .inputs = {sigmas, splitStep},
        .outputs = {high, low}},
       split},
      {{.id = "SplitSigmasDenoise",
        .title = "Split Sigmas Denoise",
        .summary = "Cuts a schedule in two by a share of its steps.",
        .inputs = {sigmas, lowShare},
        .outputs = {high, low}},
       splitByShare},
      {{.id = "FlipSigmas",
        .title = "Flip Sigmas",
        .summary = "Reverses a schedule, to take a picture back to its noise.",
        .inputs = {sigmas},
        .outputs = {changed}},
       flip},
      {{.id = "SetFirstSigma",
        .title = "Set First Sigma",
        .summary = "Replaces a schedule's first level.",
        .inputs = {sigmas, firstLevel},
        .outputs = {changed}},
       setFirst},
      {{.id = "ExtendIntermediateSigmas",
        .title = "Extend Intermediate Sigmas",
        .summary = "Cuts the steps in a range of noise into smaller ones.",
        .inputs = {sigmas, pieces, highest, lowest, spacing},
        .outputs = {changed}},
       extend},
  };
}

}  // namespace gesso::nodes
