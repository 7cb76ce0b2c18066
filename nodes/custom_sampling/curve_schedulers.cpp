#include <algorithm>
#include <cmath>

#include "engine/ops/sampler_ops.h"
#include "nodes/custom_sampling/custom_sampling_nodes.h"
#include "nodes/custom_sampling/wires.h"

namespace gesso::nodes {
namespace {

using sampling::steps;

constexpr Input<double> highest{.name = "sigma_max",
                                .tooltip = "The highest noise level.",
                                .initial = 14.614642,
                                .range = {0, 5000},
                                .step = 0.01};
constexpr Input<double> lowest{.name = "sigma_min",
                               .tooltip = "The lowest, before 0.",
                               .initial = 0.0291675,
                               .range = {0, 5000},
                               .step = 0.01};
constexpr Input<double> karrasRho{
    .name = "rho",
    .tooltip = "Higher values put more steps at low noise. It must be above 0.",
    .initial = 7,
    .range = {0, 100},
    .step = 0.01};
constexpr Input<double> polynomialRho{
    .name = "rho",
    .tooltip = "Higher values put more steps at low noise. 1 is exponential.",
    .initial = 1,
    .range = {0, 100},
    .step = 0.01};
constexpr Input<double> centre{
    .name = "mu",
    .tooltip = "The logarithm of the level that the steps gather around.",
    .initial = 0,
    .range = {-10, 10},
    .step = 0.1};
constexpr Input<double> spread{.name = "beta",
                               .tooltip = "How far they spread from it.",
                               .initial = 0.5,
                               .range = {0, 10},
                               .step = 0.1};
constexpr Input<double> betaGrowth{
    .name = "beta_d",
    .tooltip = "How much the rate of noise grows from the start to the end of time.",
    .initial = 19.9,
    .range = {0, 5000},
    .step = 0.01};
constexpr Input<double> firstBeta{.name = "beta_min",
                                  .tooltip = "The rate at its start.",
                                  .initial = 0.1,
                                  .range = {0, 5000},
                                  .step = 0.01};
constexpr Input<double> earliest{.name = "eps_s",
                                 .tooltip = "The time of the last step, from 0 to 1.",
                                 .initial = 0.001,
                                 .range = {0, 1},
                                 .step = 0.0001};
constexpr Output<Sigmas> sigmas{.name = "SIGMAS",
                                .tooltip = "The noise levels, for a custom sampler node."};

double aboveZero(const NodeCall& call, const Input<double>& input) {
  if (call.get(input) > 0) return call.get(input);
  throw InputError(input.name,
                   badInput("This schedule has no meaning at 0. Use a value above 0, such as {}.",
                            input.initial));
}

void karras(RunContext& /*run*/, NodeCall& call) {
  call.set(sigmas, Sigmas{karrasSigmas(call.get(steps), call.get(highest), call.get(lowest),
                                       aboveZero(call, karrasRho))});
}

void exponential(RunContext& /*run*/, NodeCall& call) {
  call.set(sigmas, Sigmas{exponentialSigmas(call.get(steps), aboveZero(call, highest),
                                            aboveZero(call, lowest))});
}

void polyexponential(RunContext& /*run*/, NodeCall& call) {
  const double bottom = std::log(aboveZero(call, lowest));
  const auto height = static_cast<float>(std::log(aboveZero(call, highest)) - bottom);
  std::vector<float> logs =
      ops::powers(ops::evenSteps(1, 0, call.get(steps)), call.get(polynomialRho));
  for (float& value : logs) value = value * height + static_cast<float>(bottom);
  std::vector<float> levels = ops::exponentials(logs);
  levels.push_back(0);
  call.set(sigmas, Sigmas{levels});
}

// Hang et al., 2024. As in ComfyUI, it does not end in 0.
void laplace(RunContext& /*run*/, NodeCall& call) {
  std::vector<float> levels = ops::evenSteps(0, 1, call.get(steps));
  for (float& value : levels) {
    const float side = value < 0.5F ? 1.0F : value > 0.5F ? -1.0F : 0.0F;
    const double tail = std::log(1 - 2 * std::abs(0.5F - value) + 1e-5F);
    const double level = std::exp(call.get(centre) - call.get(spread) * side * tail);
    value = static_cast<float>(std::min(std::max(level, call.get(lowest)), call.get(highest)));
  }
  call.set(sigmas, Sigmas{levels});
}

void variancePreserving(RunContext& /*run*/, NodeCall& call) {
  std::vector<float> levels =
      ops::evenSteps(1, static_cast<float>(call.get(earliest)), call.get(steps));
  for (float& value : levels) {
    const double exponent = (call.get(betaGrowth) * value / 2 + call.get(firstBeta)) * value;
    value = std::sqrt(std::expm1(static_cast<float>(exponent)));
  }
  levels.push_back(0);
  call.set(sigmas, Sigmas{levels});
}

}  // namespace

std::vector<NodeType> curveSchedulerNodes() {
  return {
      {{.id = "KarrasScheduler",
        .title = "Karras Scheduler",
        .summary = "Noise levels that are even in a root of sigma.",
        .inputs = {steps, highest, lowest, karrasRho},
        .outputs = {sigmas}},
       karras},
      {{.id = "ExponentialScheduler",
        .title = "Exponential Scheduler",
        .summary = "Noise levels that fall by the same factor at each step.",
        .inputs = {steps, highest, lowest},
        .outputs = {sigmas}},
       exponential},
      {{.id = "PolyexponentialScheduler",
        .title = "Polyexponential Scheduler",
        .summary = "Noise levels whose logarithm falls as a power of the step.",
        .inputs = {steps, highest, lowest, polynomialRho},
        .outputs = {sigmas}},
       polyexponential},
      {{.id = "LaplaceScheduler",
        .title = "Laplace Scheduler",
        .summary = "Noise levels that gather around one value.",
        .inputs = {steps, highest, lowest, centre, spread},
        .outputs = {sigmas}},
       laplace},
      {{.id = "VPScheduler",
        .title = "VP Scheduler",
        .summary = "The noise levels of a variance-preserving process at even times.",
        .inputs = {steps, betaGrowth, firstBeta, earliest},
        .outputs = {sigmas}},
       variancePreserving},
  };
}

}  // namespace gesso::nodes
