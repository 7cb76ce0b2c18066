#include "engine/models/patches/guidance_corrections.h"
#include "engine/models/patches/guidance_rules.h"
#include "nodes/guidance/guidance_nodes.h"

namespace gesso::nodes {
namespace {

using namespace guiding;

constexpr Input<double> divisor{.name = "scaling_factor",
                                .tooltip = "The predicted noise is divided by this.",
                                .initial = 1.005,
                                .range = {0.5, 1.5},
                                .step = 0.001};
constexpr Input<double> sharpness{
    .name = "tsr_k",
    .tooltip = "Under 1 gives more detail, and over 1 smoother pictures. 1 changes nothing.",
    .initial = 0.95,
    .range = {0.01, 100},
    .step = 0.001};
constexpr Input<double> onset{.name = "tsr_sigma",
                              .tooltip = "The larger this is, the earlier it takes effect.",
                              .initial = 1,
                              .range = {0.01, 100},
                              .step = 0.001};
constexpr Input<double> unguidedFrom{
    .name = "cfg_trunc",
    .tooltip = "At this noise level (sigma) and above, only the positive prompt counts.",
    .initial = 100,
    .range = {0, 100},
    .step = 0.01};
constexpr Input<double> mostGrowth{
    .name = "renorm_cfg",
    .tooltip =
        "The longest that the guided estimate may be, as a multiple of the positive one. 0 "
        "is no limit.",
    .initial = 1,
    .range = {0, 100},
    .step = 0.01};

void scaleNoise(RunContext& /*run*/, NodeCall& call) {
  setWithPatch<NoiseScaling>(call, call.get(divisor));
}

void rescaleScore(RunContext& /*run*/, NodeCall& call) {
  setWithPatch<ScoreRescaling>(call, call.get(sharpness), call.get(onset));
}

void biasToPositive(RunContext& /*run*/, NodeCall& call) { setWithPatch<PositiveBias>(call); }

void renormalise(RunContext& /*run*/, NodeCall& call) {
  DiffusionModel result = call.get(model);
  if (result.sitePatches.find<GuidanceRule>() != nullptr)
    call.warn(model.name,
              "As in ComfyUI, this replaces the model's earlier rule for cfg, such as RescaleCFG.");
  result.sitePatches.remove<GuidanceRule>();
  addPatch<GuidanceRenorm>(result, model, call.get(unguidedFrom), call.get(mostGrowth));
  call.set(changed, std::move(result));
}

}  // namespace

std::vector<NodeType> guidanceCorrectionNodes() {
  return {
      {{.id = "Epsilon Scaling",
        .title = "Epsilon Scaling",
        .summary = "Removes a little less noise than the model predicts, which keeps more detail.",
        .inputs = {model, divisor},
        .outputs = {changed}},
       scaleNoise},
      {{.id = "TemporalScoreRescaling",
        .title = "Temporal Score Rescaling",
        .summary = "Trades variety for smoothness, as a temperature does in a language model.",
        .inputs = {model, sharpness, onset},
        .outputs = {changed}},
       rescaleScore},
      {{.id = "Mahiro",
        .title = "Positive-Biased Guidance",
        .summary = "Leans guidance towards the positive prompt, more than away from the negative.",
        .inputs = {model},
        .outputs = {changed}},
       biasToPositive},
      {{.id = "RenormCFG",
        .title = "Renorm CFG",
        .summary = "Limits how much guidance may lengthen an estimate, as Lumina 2 does.",
        .inputs = {model, unguidedFrom, mostGrowth},
        .outputs = {changed}},
       renormalise},
  };
}

}  // namespace gesso::nodes
