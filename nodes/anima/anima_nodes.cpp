#include "nodes/anima/anima_nodes.h"

#include "engine/families/anima/lllite_patch.h"
#include "engine/node_api/add_patch.h"
#include "nodes/model_patches/model_patch_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "An Anima model."};
constexpr Input<ModelPatch> patch{.name = "model_patch",
                                  .tooltip = "An LLLite that was made for it."};
constexpr Input<Image> image{
    .name = "image",
    .tooltip =
        "The lines, depth or picture to follow. It is cropped about its centre and resized to the "
        "latent."};
constexpr Input<double> strength{.name = "strength",
                                 .tooltip = "How closely to follow it. 0 turns the control off.",
                                 .initial = 1,
                                 .range = {-10, 10},
                                 .step = 0.01};
constexpr Input<double> start{
    .name = "start_percent",
    .tooltip = "Where the control begins: 0 is pure noise, and 1 is none.",
    .initial = 0,
    .range = {0, 1},
    .step = 0.001};
constexpr Input<double> end{.name = "end_percent",
                            .tooltip = "Where it ends.",
                            .initial = 1,
                            .range = {0, 1},
                            .step = 0.001};
constexpr Input<ImageMask> mask{
    .name = "mask", .tooltip = "For an inpainting LLLite: where to repaint.", .optional = true};
constexpr Output<DiffusionModel> result{.name = "MODEL", .tooltip = "The steered model."};

void applyLllite(RunContext& /*run*/, NodeCall& call) {
  const auto network = sharePatch<anima::Lllite>(call, patch, "an Anima LLLite");
  anima::LllitePatch::Hint hint{call.get(image).rgb()};
  if (const ImageMask* given = call.find(mask)) hint.masks = given->values;
  if (hint.masks.defined() && !network->readsMask()) {
    call.warn(mask.name,
              formatted("{} reads no mask. Disconnect it, or choose an inpainting LLLite.",
                        network->fileName()));
  }
  if (call.get(start) > call.get(end)) {
    call.warn(end.name,
              "The control starts after it ends, so it does nothing. Swap start_percent and "
              "end_percent.");
  }
  DiffusionModel steered = call.get(model);
  addPatch<anima::LllitePatch>(steered, model, network, std::move(hint), call.get(strength),
                               NoiseRange{call.get(start), call.get(end)});
  // One that is turned off would only cost time, but must still suit the model.
  if (call.get(strength) == 0) steered = call.get(model);
  call.set(result, std::move(steered));
}

}  // namespace

void addAnimaNodes(NodeRegistry& registry) {
  registry.add("conditioning",
               {{{.id = "AnimaLLLiteApply",
                  .title = "Apply Anima LLLite",
                  .summary = "Has Anima follow lines or depth, or repaint a part of a picture.",
                  .inputs = {model, patch, image, strength, start, end, mask},
                  .outputs = {result}},
                 applyLllite}});
}

}  // namespace gesso::nodes
