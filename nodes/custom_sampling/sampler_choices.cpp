#include "engine/sampling/solvers.h"
#include "nodes/custom_sampling/custom_sampling_nodes.h"
#include "nodes/custom_sampling/wires.h"

namespace gesso::nodes {
namespace {

using namespace sampling;

constexpr Input<double> etaUpTo(double most) {
  return {.name = "eta",
          .tooltip = "How much noise each step replaces with fresh noise. 0 replaces none.",
          .initial = 1,
          .range = {0, most},
          .step = 0.01};
}
constexpr Input<double> noiseScaleUpTo(double most) {
  return {.name = "s_noise",
          .tooltip = "Scales the fresh noise. Above 1 adds grain and detail.",
          .initial = 1,
          .range = {0, most},
          .step = 0.01};
}

constexpr Input<double> eta = etaUpTo(100);
constexpr Input<double> noiseScale = noiseScaleUpTo(100);
constexpr Input<Choice> noiseDevice{.name = "noise_device",
                                    .tooltip = "cpu gives the same noise on every device.",
                                    .among = "gpu|cpu"};
constexpr Input<Choice> secondOrder{.name = "solver_type",
                                    .tooltip = "The form of the second-order term.",
                                    .among = "midpoint|heun"};
constexpr Input<double> midpoint{
    .name = "r",
    .tooltip = "How far into a step its second estimate is made. It must be above 0.",
    .initial = 0.5,
    .range = {0, 100},
    .step = 0.01};
constexpr Input<int> lmsOrder{.name = "order",
                              .tooltip = "How many slopes a step is made from.",
                              .initial = 4,
                              .range = {1, 100}};
constexpr Input<Choice> equation{
    .name = "solver_type",
    .tooltip = "The equation to solve. ODE adds no noise, and only Reverse-time SDE uses eta.",
    .among = "ER-SDE|Reverse-time SDE|ODE"};
constexpr Input<int> stages{.name = "max_stage",
                            .tooltip = "How many estimates a step is made from.",
                            .initial = 3,
                            .range = {1, 3}};
constexpr Input<double> noisyFrom{
    .name = "sde_start_percent",
    .tooltip = "When fresh noise starts: 0 is the model's highest noise, and 1 is none.",
    .initial = 0.2,
    .range = {0, 1},
    .step = 0.001};
constexpr Input<double> noisyTo{.name = "sde_end_percent",
                                .tooltip = "When it stops, on the same scale.",
                                .initial = 0.8,
                                .range = {0, 1},
                                .step = 0.001};
constexpr Input<int> predictorOrder{.name = "predictor_order",
                                    .tooltip = "How many estimates a step is predicted from.",
                                    .initial = 3,
                                    .range = {1, 6}};
constexpr Input<int> correctorOrder{
    .name = "corrector_order",
    .tooltip = "How many it is corrected from. 0 leaves it as predicted.",
    .initial = 4,
    .range = {0, 6}};
constexpr Input<bool> estimatesAgain{
    .name = "use_pece",
    .tooltip = "Runs the model again after each correction, at twice the cost."};
constexpr Input<bool> simpleSecondOrder{
    .name = "simple_order_2", .tooltip = "Uses the paper's simplified weights at order 2."};
constexpr Input<Choice> weighing{
    .name = "solver_type",
    .tooltip = "How its two estimates are weighed. phi_2 with an r of 1 is exp_heun_2_x0.",
    .among = "phi_1|phi_2"};
constexpr Input<double> secondStage{.name = "r",
                                    .tooltip = "How far into a step its second estimate is made.",
                                    .initial = 0.5,
                                    .range = {0.01, 1},
                                    .step = 0.01};
constexpr Input<double> firstGain{.name = "s_noise",
                                  .tooltip = "Scales the fresh noise at the first step.",
                                  .initial = 1,
                                  .range = {0, 64},
                                  .step = 0.01};
constexpr Input<double> lastGain{.name = "s_noise_end",
                                 .tooltip = "The same at the last step. It changes evenly.",
                                 .initial = 1,
                                 .range = {0, 64},
                                 .step = 0.01};
constexpr Input<double> mostDeviations{
    .name = "noise_clip_std",
    .tooltip = "Clips the fresh noise at this many standard deviations. 0 does not.",
    .initial = 0,
    .range = {0, 10},
    .step = 0.01};
constexpr Input<Choice> version{
    .name = "version",
    .tooltip = "regular is euler_cfg_pp. alternative guides more strongly.",
    .among = "regular|alternative"};
constexpr Output<Sampler> chosen{.name = "SAMPLER", .tooltip = "For a custom sampler node."};

Sampler noisy(const NodeCall& call, std::string_view name) {
  Sampler sampler = findSampler(name);
  sampler.options = {call.get(eta), call.get(noiseScale)};
  return sampler;
}

Sampler brownian(const NodeCall& call, const std::string& name) {
  return noisy(call, call.get(noiseDevice) == "gpu" ? name + "_gpu" : name);
}

void byName(RunContext& /*run*/, NodeCall& call) {
  call.set(chosen, findSampler(call.get(samplerName)));
}

void eulerAncestral(RunContext& /*run*/, NodeCall& call) {
  call.set(chosen, noisy(call, "euler_ancestral"));
}

void eulerAncestralCfgPlusPlus(RunContext& /*run*/, NodeCall& call) {
  call.set(chosen, noisy(call, "euler_ancestral_cfg_pp"));
}

void dpmpp2sAncestral(RunContext& /*run*/, NodeCall& call) {
  call.set(chosen, noisy(call, "dpmpp_2s_ancestral"));
}

void dpmpp3mSde(RunContext& /*run*/, NodeCall& call) {
  call.set(chosen, brownian(call, "dpmpp_3m_sde"));
}

void dpmpp2mSde(RunContext& /*run*/, NodeCall& call) {
  call.set(chosen,
           brownian(call, call.get(secondOrder) == "heun" ? "dpmpp_2m_sde_heun" : "dpmpp_2m_sde"));
}

void dpmppSde(RunContext& /*run*/, NodeCall& call) {
  if (call.get(midpoint) == 0) {
    throw InputError(
        midpoint.name,
        badInput("At 0 a step's two estimates are the same. Use a value above 0, such as 0.5."));
  }
  Sampler sampler = brownian(call, "dpmpp_sde");
  sampler.options.midpoint = call.get(midpoint);
  call.set(chosen, sampler);
}

void lms(RunContext& /*run*/, NodeCall& call) {
  Sampler sampler = findSampler("lms");
  sampler.options.order = call.get(lmsOrder);
  call.set(chosen, sampler);
}

void erSde(RunContext& /*run*/, NodeCall& call) {
  Sampler sampler = findSampler("er_sde");
  SamplerOptions& options = sampler.options;
  options.noiseScale = call.get(noiseScale);
  options.order = call.get(stages);
  if (call.get(equation) != "ER-SDE") {
    options.eta = call.get(equation) == "ODE" ? 0 : call.get(eta);
    options.noiseExponent = options.eta + 1;
  }
  call.set(chosen, sampler);
}

void saSolver(RunContext& /*run*/, NodeCall& call) {
  Sampler sampler = noisy(call, "sa_solver");
  SamplerOptions& options = sampler.options;
  options.noisyFrom = call.get(model).schedule.sigmaAtFraction(call.get(noisyFrom));
  options.noisyTo = call.get(model).schedule.sigmaAtFraction(call.get(noisyTo));
  options.order = call.get(predictorOrder);
  options.correctorOrder = call.get(correctorOrder);
  options.estimatesAgain = call.get(estimatesAgain);
  options.simpleSecondOrder = call.get(simpleSecondOrder);
  call.set(chosen, sampler);
}

void seeds2(RunContext& /*run*/, NodeCall& call) {
  Sampler sampler = noisy(call, "seeds_2");
  sampler.options.midpoint = call.get(secondStage);
  sampler.options.usesPhi2 = call.get(weighing) == "phi_2";
  call.set(chosen, sampler);
}

void lcm(RunContext& /*run*/, NodeCall& call) {
  Sampler sampler = findSampler("lcm");
  sampler.options.firstGain = call.get(firstGain);
  sampler.options.lastGain = call.get(lastGain);
  sampler.options.mostDeviations = call.get(mostDeviations);
  call.set(chosen, sampler);
}

void eulerCfgPlusPlus(RunContext& /*run*/, NodeCall& call) {
  call.set(chosen, call.get(version) == "regular"
                       ? findSampler("euler_cfg_pp")
                       : Sampler{"euler_cfg_pp", solvers::eulerCfgPlusPlusAlternative,
                                 Sampler::CfgPlusPlus});
}

}  // namespace

std::vector<NodeType> samplerChoiceNodes() {
  return {
      {{.id = "KSamplerSelect",
        .title = "KSampler Select",
        .summary = "Any of KSampler's samplers, with its usual settings.",
        .inputs = {samplerName},
        .outputs = {chosen}},
       byName},
      {{.id = "SamplerEulerAncestral",
        .title = "Sampler Euler Ancestral",
        .summary = "euler_ancestral, with a choice of how much noise it adds.",
        .inputs = {eta, noiseScale},
        .outputs = {chosen}},
       eulerAncestral},
      {{.id = "SamplerEulerAncestralCFGPP",
        .title = "Sampler Euler Ancestral CFG++",
        .summary = "euler_ancestral_cfg_pp, with a choice of how much noise it adds.",
        .inputs = {etaUpTo(1), noiseScaleUpTo(10)},
        .outputs = {chosen}},
       eulerAncestralCfgPlusPlus},
      {{.id = "SamplerEulerCFGpp",
        .title = "Sampler Euler CFG++",
        .summary = "euler_cfg_pp, or an earlier form of it.",
        .inputs = {version},
        .outputs = {chosen}},
       eulerCfgPlusPlus},
      {{.id = "SamplerLCM",
        .title = "Sampler LCM",
        .summary = "lcm, with a choice of how much noise it adds over the run.",
        .inputs = {firstGain, lastGain, mostDeviations},
        .outputs = {chosen}},
       lcm},
      {{.id = "SamplerSEEDS2",
        .title = "Sampler SEEDS-2",
        .summary = "seeds_2, with a choice of its form, its midpoint and its noise.",
        .inputs = {weighing, eta, noiseScale, secondStage},
        .outputs = {chosen}},
       seeds2},
      {{.id = "SamplerLMS",
        .title = "Sampler LMS",
        .summary = "lms, with a choice of order.",
        .inputs = {lmsOrder},
        .outputs = {chosen}},
       lms},
      {{.id = "SamplerDPMPP_3M_SDE",
        .title = "Sampler DPM++ 3M SDE",
        .summary = "dpmpp_3m_sde, with a choice of how much noise it adds.",
        .inputs = {eta, noiseScale, noiseDevice},
        .outputs = {chosen}},
       dpmpp3mSde},
      {{.id = "SamplerDPMPP_2M_SDE",
        .title = "Sampler DPM++ 2M SDE",
        .summary = "dpmpp_2m_sde, with a choice of its form and its noise.",
        .inputs = {secondOrder, eta, noiseScale, noiseDevice},
        .outputs = {chosen}},
       dpmpp2mSde},
      {{.id = "SamplerDPMPP_SDE",
        .title = "Sampler DPM++ SDE",
        .summary = "dpmpp_sde, with a choice of its midpoint and its noise.",
        .inputs = {eta, noiseScale, midpoint, noiseDevice},
        .outputs = {chosen}},
       dpmppSde},
      {{.id = "SamplerDPMPP_2S_Ancestral",
        .title = "Sampler DPM++ 2S Ancestral",
        .summary = "dpmpp_2s_ancestral, with a choice of how much noise it adds.",
        .inputs = {eta, noiseScale},
        .outputs = {chosen}},
       dpmpp2sAncestral},
      {{.id = "SamplerER_SDE",
        .title = "Sampler ER-SDE",
        .summary = "er_sde, with a choice of its equation and its order.",
        .inputs = {equation, stages, eta, noiseScale},
        .outputs = {chosen}},
       erSde},
      {{.id = "SamplerSASolver",
        .title = "Sampler SA-Solver",
        .summary = "sa_solver, with a choice of its orders and of when it adds noise.",
        .inputs = {model, etaUpTo(10), noisyFrom, noisyTo, noiseScale, predictorOrder,
                   correctorOrder, estimatesAgain, simpleSecondOrder},
        .outputs = {chosen}},
       saSolver},
  };
}

}  // namespace gesso::nodes
