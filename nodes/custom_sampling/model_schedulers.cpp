#include <algorithm>
#include <cmath>

#include "engine/library/tables.h"
#include "nodes/custom_sampling/custom_sampling_nodes.h"
#include "nodes/custom_sampling/wires.h"

namespace gesso::nodes {
namespace {

using namespace sampling;

// Each has, for some kinds of model, the levels that a paper found best for some number of steps.
constexpr const char* alignYourSteps = "align_your_steps";  // Sabour et al., 2024
constexpr const char* optimalSteps = "optimal_steps";       // Pei et al., 2025

std::vector<std::string> modelTypesIn(const char* table) {
  std::vector<std::string> types;
  for (const Json& schedule : builtInTable(table).at("schedules"))
    types.push_back(schedule.at("model_type").get<std::string>());
  return types;
}

constexpr Input<int> turboSteps{.name = "steps",
                                .tooltip = "How many steps to take.",
                                .initial = 1,
                                .range = {1, 10},
                                .role = Role::Steps};
constexpr Input<double> alpha{
    .name = "alpha",
    .tooltip = "Lower values put more steps at low noise. It must be above 0.",
    .initial = 0.6,
    .range = {0, 50},
    .step = 0.01};
constexpr Input<double> beta{
    .name = "beta",
    .tooltip = "Lower values put more steps at high noise. It must be above 0.",
    .initial = 0.6,
    .range = {0, 50},
    .step = 0.01};
constexpr Input<Choice> family{.name = "model_type",
                               .tooltip = "The kind of model that the levels were tuned for.",
                               .choices = [] { return modelTypesIn(alignYourSteps); }};
constexpr Input<Choice> flowFamily{.name = family.name, .tooltip = family.tooltip, .choices = [] {
                                     return modelTypesIn(optimalSteps);
                                   }};
constexpr Input<int> flowSteps{.name = "steps",
                               .tooltip = "How many steps to take.",
                               .initial = 20,
                               .range = {3, 1000},
                               .role = Role::Steps};
constexpr Input<int> alignedSteps{
    .name = "steps",
    .tooltip = "How many steps to take. The levels were tuned for 10.",
    .initial = 10,
    .range = {1, 10000},
    .role = Role::Steps};
constexpr Input<double> fraction{.name = "sampling_percent",
                                 .tooltip = "0 is the model's highest noise, and 1 is none.",
                                 .initial = 0,
                                 .range = {0, 1},
                                 .step = 0.0001};
constexpr Input<bool> staysInRange{
    .name = "return_actual_sigma",
    .tooltip = "At 0 and 1, gives the model's own highest and lowest levels, not a billion and 0."};
constexpr Output<Sigmas> sigmas{.name = "SIGMAS",
                                .tooltip = "The noise levels, for a custom sampler node."};
constexpr Output<double> level{.name = "sigma_value", .tooltip = "The noise level there."};

void basic(RunContext& /*run*/, NodeCall& call) {
  const std::vector<float> all = blaming(denoise, [&] {
    return scheduleSigmas(call.get(model).schedule, call.get(scheduler), call.get(steps),
                          call.get(denoise));
  });
  call.set(sigmas, Sigmas{lastSteps(all, call.get(steps))});
}

void turbo(RunContext& /*run*/, NodeCall& call) {
  std::vector<float> timesteps;
  for (int tenth = static_cast<int>(10 * call.get(denoise));
       tenth > 0 && std::ssize(timesteps) < call.get(turboSteps); --tenth)
    timesteps.push_back(static_cast<float>(100 * tenth - 1));
  std::vector<float> levels = call.get(model).schedule.sigmasAt(timesteps);
  levels.push_back(0);
  call.set(sigmas, Sigmas{levels});
}

void byBeta(RunContext& /*run*/, NodeCall& call) {
  for (const Input<double>& shape : {alpha, beta}) {
    if (call.get(shape) == 0)
      throw InputError(shape.name,
                       badInput("A beta distribution needs a value above 0, such as 0.6."));
  }
  call.set(sigmas, Sigmas{betaSigmas(call.get(model).schedule, call.get(steps), call.get(alpha),
                                     call.get(beta))});
}

// A table's levels, interpolated in log σ.
void setTuned(NodeCall& call, const char* table, const std::string& modelType, int count) {
  const std::vector<std::string> types = modelTypesIn(table);
  const auto index = static_cast<std::size_t>(std::ranges::find(types, modelType) - types.begin());
  const auto tuned =
      builtInTable(table).at("schedules").at(index).at("sigmas").get<std::vector<double>>();
  const int tunedSteps = static_cast<int>(tuned.size()) - 1;
  std::vector<float> levels(call.get(denoise) > 0 ? count + 1 : 0);
  for (int i = 0; i + 1 < std::ssize(levels); ++i) {
    const int below = tunedSteps * i / count;
    const double along = static_cast<double>(tunedSteps) * i / count - below;
    levels[i] = static_cast<float>(tuned[below] * std::pow(tuned[below + 1] / tuned[below], along));
  }
  call.set(sigmas, Sigmas{lastSteps(levels, std::llrint(count * call.get(denoise)))});
}

void aligned(RunContext& /*run*/, NodeCall& call) {
  setTuned(call, alignYourSteps, call.get(family), call.get(alignedSteps));
}

void optimal(RunContext& /*run*/, NodeCall& call) {
  setTuned(call, optimalSteps, call.get(flowFamily), call.get(flowSteps));
}

void levelAtFraction(RunContext& /*run*/, NodeCall& call) {
  const NoiseSchedule& schedule = call.get(model).schedule;
  const bool isKept = call.get(staysInRange);
  constexpr double aboveAnyLevel = 999999999.9;
  call.set(level, std::clamp(schedule.sigmaAtFraction(call.get(fraction)),
                             isKept ? schedule.lowestSigma() : 0.0,
                             isKept ? schedule.highestSigma() : aboveAnyLevel));
}

}  // namespace

std::vector<NodeType> modelSchedulerNodes() {
  return {
      {{.id = "BasicScheduler",
        .title = "Basic Scheduler",
        .summary = "The noise levels of any of KSampler's schedulers.",
        .inputs = {model, scheduler, steps, denoise},
        .outputs = {sigmas}},
       basic},
      {{.id = "SDTurboScheduler",
        .title = "SD Turbo Scheduler",
        .summary = "The few noise levels that SD Turbo and SDXL Turbo are run at.",
        .inputs = {model, turboSteps, denoise},
        .outputs = {sigmas}},
       turbo},
      {{.id = "BetaSamplingScheduler",
        .title = "Beta Sampling Scheduler",
        .summary = "The model's noise levels, spread by a beta distribution.",
        .inputs = {model, steps, alpha, beta},
        .outputs = {sigmas}},
       byBeta},
      {{.id = "AlignYourStepsScheduler",
        .title = "Align Your Steps Scheduler",
        .summary = "Noise levels that were tuned to give good pictures in about ten steps.",
        .inputs = {family, alignedSteps, denoise},
        .outputs = {sigmas}},
       aligned},
      {{.id = "OptimalStepsScheduler",
        .title = "Optimal Steps Scheduler",
        .summary = "Noise levels that were tuned for some flow models.",
        .inputs = {flowFamily, flowSteps, denoise},
        .outputs = {sigmas}},
       optimal},
      {{.id = "SamplingPercentToSigma",
        .title = "Sampling Percent to Sigma",
        .summary = "The noise level at some part of the way through a model's range.",
        .inputs = {model, fraction, staysInRange},
        .outputs = {level}},
       levelAtFraction},
  };
}

}  // namespace gesso::nodes
