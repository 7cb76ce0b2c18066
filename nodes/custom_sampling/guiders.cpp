#include <algorithm>
#include <tuple>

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
constexpr Input<Conditioning> emptyPrompt{
    .name = "empty_conditioning", .tooltip = "A prompt with no text, to measure the others from."};
constexpr Input<double> negativeScale{.name = "neg_scale",
                                      .tooltip = "How strongly to avoid the negative prompt.",
                                      .initial = 1,
                                      .range = {0, 100},
                                      .step = 0.01};
constexpr Input<DiffusionModel> negativeModel{
    .name = "model_negative",
    .tooltip = "Runs the negative prompt. Without it, the first model does.",
    .optional = true};
constexpr Input<Conditioning> negativeIfGuided{
    .name = "negative",
    .tooltip = "What the picture should not show. It is needed unless cfg is 1.",
    .optional = true,
    .role = Role::Negative};
constexpr Input<double> twoModelsScale{
    .name = "cfg",
    .tooltip = "How strongly to go from the second model's estimate towards the first's.",
    .initial = 4,
    .range = {0, 100},
    .step = 0.1};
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

void perpendicular(RunContext& /*run*/, NodeCall& call) {
  Guider result = plainGuider(call);
  result.middle = call.share(emptyPrompt);
  result.middleScale = call.get(negativeScale);
  result.isPerpendicular = true;
  call.set(guider, std::move(result));
}

// It runs under the first model's patches, as in ComfyUI.
void requireFit(NodeCall& call, const DiffusionModel& main, const DiffusionModel& other) {
  const auto spaceOf = [](const LatentFormat& format) {
    return std::tie(format.channels, format.scale, format.shift, format.means, format.deviations);
  };
  if (spaceOf(other.format) != spaceOf(main.format) || other.isRectified() != main.isRectified()) {
    throw badInput(
        "It has other latents or another kind of noise than `model`. Use a model of the same "
        "family.");
  }
  const SitePatches::List& patches = main.sitePatches.all();
  for (const auto& patch : patches) patch->requireSitesOf(*other.denoiser);
  if (std::ranges::any_of(other.sitePatches.all(), [&](const auto& patch) {
        return std::ranges::find(patches, patch) == patches.end();
      })) {
    call.warn(negativeModel.name,
              "As in ComfyUI, only this model's LoRAs and sampling count. Put nodes such as FreeU "
              "or RescaleCFG on `model`.");
  }
}

void twoModels(RunContext& /*run*/, NodeCall& call) {
  Guider result{call.share(model), call.share(positive), nullptr, call.get(twoModelsScale)};
  if (call.has(negativeIfGuided.name)) {
    result.negative = call.share(negativeIfGuided);
  } else if (result.scale != 1) {
    throw InputError(negativeIfGuided.name,
                     badInput("No model that Gesso runs can do without a prompt. Connect one, such "
                              "as an empty text, or set cfg to 1."));
  }
  if (call.has(negativeModel.name)) {
    result.negativeModel = call.share(negativeModel);
    blaming(negativeModel, [&] { requireFit(call, *result.model, *result.negativeModel); });
  }
  call.set(guider, std::move(result));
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
      {{.id = "DualModelGuider",
        .title = "Dual Model CFG Guider",
        .summary = "Steers from one model's estimate towards another's.",
        .inputs = {model, positive, twoModelsScale, negativeModel, negativeIfGuided},
        .outputs = {guider}},
       twoModels},
      {{.id = "PerpNegGuider",
        .title = "Perp-Neg Guider",
        .summary =
            "Avoids only that part of a negative prompt which the positive one does not share.",
        .inputs = {model, positive, negative, emptyPrompt, guidance, negativeScale},
        .outputs = {guider}},
       perpendicular},
  };
}

}  // namespace gesso::nodes
