#include "engine/sampling/samplers.h"

#include <algorithm>
#include <array>

#include "engine/core/error.h"
#include "engine/sampling/solvers.h"

namespace gesso {
namespace {

using enum Sampler::Trait;
using namespace solvers;

// For a solver that works in the logarithm of the signal-to-noise ratio.
constexpr unsigned byRatio = Unrectifies | AvoidsPureNoise;

// In ComfyUI's order.
constexpr auto samplers = std::to_array<Sampler>({
    {"euler", euler},
    {"euler_cfg_pp", eulerCfgPlusPlus, CfgPlusPlus | Deterministic | Unrectifies},
    {"euler_ancestral", eulerAncestral},
    {"euler_ancestral_cfg_pp", eulerCfgPlusPlus, CfgPlusPlus | Unrectifies},
    {"heun", heun},
    {"heunpp2", heunPlusPlus},
    {"exp_heun_2_x0", exponentialHeun, Deterministic | byRatio},
    {"exp_heun_2_x0_sde", exponentialHeun, byRatio},
    {"dpm_2", dpm2, SkipsLastLevel | Deterministic},
    {"dpm_2_ancestral", dpm2, SkipsLastLevel},
    {"lms", lms, Multistep},
    {"dpm_fast", dpmFast, InThrees},
    {"dpmpp_2s_ancestral", dpmpp2s},
    {"dpmpp_2s_ancestral_cfg_pp", dpmpp2s, CfgPlusPlus},
    {"dpmpp_sde", dpmppSde, Brownian | byRatio},
    {"dpmpp_sde_gpu", dpmppSde, Brownian | DrawsOnDevice | byRatio},
    {"dpmpp_2m", dpmpp2m, Multistep},
    {"dpmpp_2m_cfg_pp", dpmpp2m, Multistep | CfgPlusPlus},
    {"dpmpp_2m_sde", dpmpp2mSde, Multistep | Brownian | byRatio},
    {"dpmpp_2m_sde_gpu", dpmpp2mSde, Multistep | Brownian | DrawsOnDevice | byRatio},
    {"dpmpp_2m_sde_heun", dpmpp2mSdeHeun, Multistep | Brownian | byRatio},
    {"dpmpp_2m_sde_heun_gpu", dpmpp2mSdeHeun, Multistep | Brownian | DrawsOnDevice | byRatio},
    {"dpmpp_3m_sde", dpmpp3mSde, Multistep | Brownian | byRatio},
    {"dpmpp_3m_sde_gpu", dpmpp3mSde, Multistep | Brownian | DrawsOnDevice | byRatio},
    {"ddpm", ddpm},
    {"lcm", lcm, Unrectifies},
    {"ipndm", ipndm},
    {"ipndm_v", ipndmVariable, Multistep},
    {"deis", deis, Multistep},
    {"res_multistep", res, Multistep | Deterministic},
    {"res_multistep_cfg_pp", res, Multistep | CfgPlusPlus | Deterministic},
    {"res_multistep_ancestral", res, Multistep},
    {"res_multistep_ancestral_cfg_pp", res, Multistep | CfgPlusPlus},
    {"gradient_estimation", gradientEstimation},
    {"gradient_estimation_cfg_pp", gradientEstimation, CfgPlusPlus},
    {"er_sde", erSde, Multistep | byRatio},
    {"seeds_2", seeds2, byRatio},
    {"seeds_3", seeds3, byRatio},
    {"sa_solver", saSolver, Multistep | byRatio},
    {"sa_solver_pece", saSolverPece, Multistep | byRatio},
    {"ddim", euler, OwnRepaintNoise},
    {"uni_pc", uniPc, Multistep | SkipsLastLevel},
    {"uni_pc_bh2", uniPcBh2, Multistep | SkipsLastLevel},
});

}  // namespace

std::vector<std::string> samplerNames() {
  std::vector<std::string> names;
  names.reserve(samplers.size());
  for (const Sampler& sampler : samplers) names.emplace_back(sampler.name);
  return names;
}

Sampler findSampler(std::string_view name) {
  const auto* found = std::ranges::find(samplers, name, &Sampler::name);
  if (found == samplers.end()) throw badInput("There is no sampler {}.", name);
  Sampler sampler = *found;
  if (sampler.is(Deterministic)) sampler.options.eta = 0;
  return sampler;
}

}  // namespace gesso
