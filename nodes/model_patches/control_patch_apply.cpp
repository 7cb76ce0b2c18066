#include "engine/family_registry/model_patches.h"
#include "engine/models/patches/control_patch.h"
#include "engine/ops/arithmetic.h"
#include "engine/sampling/diffusion_model.h"
#include "nodes/model_patches/model_patch_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "The model to steer."};
constexpr Input<ModelPatch> patch{
    .name = "model_patch",
    .tooltip = "A DiffSynth ControlNet for Qwen-Image, or a Fun ControlNet for Z-Image."};
constexpr Input<Autoencoder> vae{.name = "vae", .tooltip = "The model's VAE."};
constexpr Input<Image> hint{
    .name = "image",
    .tooltip =
        "The edges, pose or depth to follow. It is cropped about its centre and resized to the "
        "picture."};
constexpr Input<Image> optionalHint{.name = hint.name, .tooltip = hint.tooltip, .optional = true};
constexpr Input<Image> inpainted{
    .name = "inpaint_image",
    .tooltip = "The picture to repaint in, for version 2 of the Fun ControlNet.",
    .optional = true};
constexpr Input<double> strength{.name = "strength",
                                 .tooltip = "How closely to follow it. 0 turns the control off.",
                                 .initial = 1,
                                 .range = {-10, 10},
                                 .step = 0.01};
constexpr Input<ImageMask> mask{
    .name = "mask", .tooltip = "Where to repaint, for a control that inpaints.", .optional = true};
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
constexpr Output<DiffusionModel> steered{.name = "MODEL", .tooltip = "The model with the control."};

Tensor rgbOf(const Image* image) { return image != nullptr ? image->rgb() : Tensor(); }

void applyControlPatch(NodeCall& call, const char* node, const Image* picture,
                       const Image* inpaintPicture) {
  using Reads = ControlPatch::Reads;
  const auto control = sharePatch<ControlPatch>(call, patch, "a DiffSynth or Fun ControlNet");
  const TensorFileHeader& file = control->weights().front()->file->header();
  const std::string name = file.path.filename().string();
  DiffusionModel result = call.get(model);
  if (!control->fits(*result.denoiser)) {
    throw InputError(patch.name,
                     badInput("The {} {} was not made for this model. Use one that was.",
                              recogniseModelPatch(file).kind.name, name));
  }
  if (inpaintPicture != nullptr && control->reads() < Reads::InpaintPicture) {
    throw InputError(inpainted.name,
                     badInput("{} reads no picture to inpaint. Disconnect it, or use version 2 of "
                              "Z-Image's Fun ControlNet.",
                              name));
  }
  if (picture == nullptr && inpaintPicture == nullptr) {
    throw InputError(
        hint.name, badInput("The control has nothing to follow. Connect image or inpaint_image."));
  }
  blaming(vae, [&] { call.get(vae).requireEncoder(); });
  if (call.get(start) > call.get(end)) {
    call.warn(start.name,
              "The control starts after it ends, so it does nothing. Swap start_percent and "
              "end_percent.");
  }
  PatchHints hints{.node = node,
                   .vae = call.share(vae),
                   .picture = rgbOf(picture),
                   .inpaintPicture = rgbOf(inpaintPicture),
                   .strength = call.get(strength),
                   .range = {call.get(start), call.get(end)}};
  if (const ImageMask* repainted = call.find(mask)) {
    const Tensor& values = repainted->values;
    if (control->reads() < Reads::Mask) {
      call.warn(
          mask.name,
          formatted("{} does not inpaint, so the mask changes nothing. Disconnect it.", name));
    } else {
      hints.keptMask =
          ops::reshape(ops::complement(values), {-1, 1, values.size(1), values.size(2)});
    }
  }
  if (hints.strength != 0)
    result.sitePatches.add(control->following(*result.denoiser, std::move(hints)),
                           *result.denoiser);
  call.set(steered, std::move(result));
}

}  // namespace

NodeType qwenImageDiffsynthControlnet() {
  return {{.id = "QwenImageDiffsynthControlnet",
           .title = "Apply DiffSynth ControlNet",
           .summary = "Makes Qwen-Image or Z-Image follow a picture, with a model patch.",
           .inputs = {model, patch, vae, hint, strength, mask, start, end},
           .outputs = {steered}},
          [](RunContext& /*run*/, NodeCall& call) {
            applyControlPatch(call, "QwenImageDiffsynthControlnet", &call.get(hint), nullptr);
          }};
}

NodeType zImageFunControlnet() {
  return {{.id = "ZImageFunControlnet",
           .title = "Apply Fun ControlNet",
           .summary = "Makes Z-Image follow a picture, repaint part of another, or both.",
           .inputs = {model, patch, vae, strength, optionalHint, inpainted, mask, start, end},
           .outputs = {steered}},
          [](RunContext& /*run*/, NodeCall& call) {
            applyControlPatch(call, "ZImageFunControlnet", call.find(optionalHint),
                              call.find(inpainted));
          }};
}

}  // namespace gesso::nodes
