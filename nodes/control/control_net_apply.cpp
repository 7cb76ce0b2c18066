#include "engine/models/layers/control_model.h"
#include "engine/ops/arithmetic.h"
#include "nodes/control/control_nodes.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes {
namespace {

constexpr Input<Conditioning> prompts{.name = "conditioning",
                                      .tooltip = "The positive prompt. The negative follows it."};
constexpr Input<Conditioning> positive{
    .name = "positive", .tooltip = "What the picture should show.", .role = Role::Positive};
constexpr Input<Conditioning> negative{
    .name = "negative", .tooltip = "What it should not.", .role = Role::Negative};
constexpr Input<ControlModel> network{.name = "control_net",
                                      .tooltip = "A ControlNet or an adapter made for the model."};
constexpr Input<Image> hint{
    .name = "image",
    .tooltip =
        "The edges, pose or depth to follow. It is cropped about its centre and resized to the "
        "picture."};
constexpr Input<double> strength{.name = "strength",
                                 .tooltip = "How closely to follow it. 0 turns the control off.",
                                 .initial = 1,
                                 .range = {0, 10},
                                 .step = 0.01};
constexpr Input<double> start{
    .name = "start_percent",
    .tooltip = "Where the control begins: 0 is pure noise, and 1 is none.",
    .initial = 0,
    .range = {0, 1},
    .step = 0.001};
constexpr Input<double> end{
    .name = "end_percent",
    .tooltip = "Where it ends. Ending early leaves the detail to the model.",
    .initial = 1,
    .range = {0, 1},
    .step = 0.001};
constexpr Input<Autoencoder> vae{
    .name = "vae",
    .tooltip = "The model's VAE, which most controls for transformers need.",
    .optional = true};
constexpr Input<Image> inpainted{.name = hint.name, .tooltip = "The picture to repaint in."};
constexpr Input<ImageMask> mask{.name = "mask", .tooltip = "Where to repaint."};
constexpr Output<Conditioning> controlled{.name = "CONDITIONING",
                                          .tooltip = "The prompt with the control."};
constexpr Output<Conditioning> positiveResult{.name = "positive",
                                              .tooltip = "The positive prompt with the control."};
constexpr Output<Conditioning> negativeResult{.name = "negative",
                                              .tooltip = "The negative prompt with the control."};

Control controlOf(const NodeCall& call) {
  return {.model = call.share(network),
          .hint = call.get(hint).rgb(),
          .strength = call.get(strength),
          .vae = call.find(vae) != nullptr ? call.share(vae) : nullptr};
}

Conditioning with(Conditioning conditioning, const std::shared_ptr<const Control>& control,
                  bool lends) {
  if (control->strength == 0) return conditioning;
  for (Prompt& prompt : conditioning.prompts) {
    prompt.controls.push_back(control);
    prompt.lendsControls = lends;
  }
  return conditioning;
}

void execute(RunContext& /*run*/, NodeCall& call) {
  call.set(controlled,
           with(call.get(prompts), std::make_shared<const Control>(controlOf(call)), true));
}

void applyToBoth(NodeCall& call, Control settings) {
  if (call.get(start) > call.get(end)) {
    call.warn(start.name,
              "The control starts after it ends, so it does nothing. Swap start_percent and "
              "end_percent.");
  }
  settings.range = {call.get(start), call.get(end)};
  // One control for both, so that they can share a pass.
  const auto control = std::make_shared<const Control>(std::move(settings));
  call.set(positiveResult, with(call.get(positive), control, false));
  call.set(negativeResult, with(call.get(negative), control, false));
}

void executeAdvanced(RunContext& /*run*/, NodeCall& call) { applyToBoth(call, controlOf(call)); }

// The control sees black where it is to repaint.
void executeInpainting(RunContext& /*run*/, NodeCall& call) {
  Control control = controlOf(call);
  if (control.model->network->inpaints()) {
    const Tensor& values = call.get(mask).values;
    const Tensor kept = ops::complement(values);
    const Tensor byPixel = ops::round(resizeMask(
        kept, {.height = control.hint.size(1), .width = control.hint.size(2), .crops = true}));
    const std::int64_t count = std::max(control.hint.size(0), kept.size(0));
    control.hint = ops::cycle(control.hint, 0, count) *
                   ops::reshape(ops::cycle(byPixel, 0, count), {count, byPixel.size(1), -1, 1});
    control.keptMask = ops::reshape(kept, {-1, 1, values.size(1), values.size(2)});
  } else {
    call.warn(mask.name,
              "This ControlNet takes no mask, so it follows the whole picture. Load an inpainting "
              "one, or use ControlNetApplyAdvanced.");
  }
  applyToBoth(call, std::move(control));
}

}  // namespace

NodeType controlNetApply() {
  return {{.id = "ControlNetApply",
           .title = "Apply ControlNet (Simple)",
           .summary = "Makes a prompt follow a picture at every step.",
           .inputs = {prompts, network, hint, strength},
           .outputs = {controlled}},
          execute};
}

NodeType controlNetApplyAdvanced() {
  return {{.id = "ControlNetApplyAdvanced",
           .title = "Apply ControlNet",
           .summary = "Makes both prompts follow a picture, for all or part of the sampling.",
           .inputs = {positive, negative, network, hint, strength, start, end, vae},
           .outputs = {positiveResult, negativeResult}},
          executeAdvanced};
}

NodeType controlNetApplySd3() {
  return {{.id = "ControlNetApplySD3",
           .title = "Apply ControlNet with VAE",
           .summary = "The same as Apply ControlNet, as older graphs for SD 3 have it.",
           .inputs = {positive, negative, network, Input<Autoencoder>{vae.name, vae.tooltip}, hint,
                      strength, start, end},
           .outputs = {positiveResult, negativeResult}},
          executeAdvanced};
}

NodeType controlNetInpaintingAliMamaApply() {
  return {{.id = "ControlNetInpaintingAliMamaApply",
           .title = "Apply Inpainting ControlNet",
           .summary = "Makes both prompts keep a picture outside a mask, with a ControlNet that "
                      "was trained to inpaint.",
           .inputs = {positive, negative, network, Input<Autoencoder>{vae.name, vae.tooltip},
                      inpainted, mask, strength, start, end},
           .outputs = {positiveResult, negativeResult}},
          executeInpainting};
}

}  // namespace gesso::nodes
