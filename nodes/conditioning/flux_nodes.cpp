#include "nodes/conditioning/flux_nodes.h"

#include "engine/models/encoders/style_model.h"
#include "engine/ops/arithmetic.h"
#include "engine/sampling/conditioning.h"
#include "engine/sampling/reference_method.h"
#include "nodes/common_inputs/choice_index.h"
#include "nodes/control/control_nodes.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes {
namespace {

constexpr Input<Conditioning> prompts{.name = "conditioning", .tooltip = "The prompts to change."};
constexpr Input<Latent> reference{
    .name = "latent", .tooltip = "The encoded picture, of any size.", .optional = true};
constexpr Input<Choice> method{
    .name = "reference_latents_method",
    .tooltip =
        "Where the model sees the references: side by side, in layers, off its corner, or in "
        "layers that are marked as free of noise. A model refuses a method that it lacks.",
    .among =
        "offset|index|uxo/"
        "uno|index_timestep_zero|index_timestep_zero_isolated|index_timestep_zero_text_start"};
constexpr Input<Image> image{.name = "image", .tooltip = "The picture to edit."};
constexpr Input<ModelName> styleFile{
    .name = "style_model_name",
    .tooltip = "FLUX.1 Redux, under style_models/ in a models folder.",
    .folder = "style_models"};
constexpr Input<StyleModel> style{.name = "style_model", .tooltip = "FLUX.1 Redux."};
constexpr Input<EncodedPictures> pictures{.name = "clip_vision_output",
                                          .tooltip = "The pictures, as SigLIP encodes them."};
constexpr Input<double> strength{.name = "strength",
                                 .tooltip = "How much the pictures count.",
                                 .initial = 1,
                                 .range = {0, 10},
                                 .step = 0.001};
constexpr Input<Choice> strengthType{.name = "strength_type",
                                     .tooltip = "How the strength acts. Gesso runs multiply.",
                                     .among = "multiply|attn_bias"};

constexpr Output<Conditioning> changed{.name = "CONDITIONING",
                                       .tooltip = "The prompts, for a sampler."};
constexpr Output<Image> scaled{.name = "IMAGE", .tooltip = "The picture, at about a megapixel."};
constexpr Output<StyleModel> loaded{.name = "STYLE_MODEL", .tooltip = "The style model."};

void changeEach(NodeCall& call, const std::function<void(Prompt&)>& change) {
  Conditioning result = call.get(prompts);
  std::ranges::for_each(result.prompts, change);
  call.set(changed, std::move(result));
}

void setGuidance(RunContext& /*run*/, NodeCall& call) {
  changeEach(call, [&](Prompt& prompt) {
    prompt.attachments.set(DistilledGuidance{call.get(fluxGuidance)});
  });
}

void disableGuidance(RunContext& /*run*/, NodeCall& call) {
  changeEach(call, [](Prompt& prompt) { prompt.attachments.set(DistilledGuidance{std::nullopt}); });
}

void addReference(RunContext& /*run*/, NodeCall& call) {
  changeEach(call, [latent = call.find(reference)](Prompt& prompt) {
    if (latent != nullptr) prompt.references.push_back(latent->samples);
  });
}

void setMethod(RunContext& /*run*/, NodeCall& call) {
  changeEach(call, [&](Prompt& prompt) {
    prompt.attachments.set(static_cast<ReferenceMethod>(choiceIndex(call, method)));
  });
}

void scaleForKontext(RunContext& run, NodeCall& call) {
  // The widths that Kontext was trained at. Each one's height is as far from the other end.
  constexpr std::array sides{672,  688,  720,  752,  800,  832,  880,  944, 1024,
                             1104, 1184, 1248, 1328, 1392, 1456, 1504, 1568};
  const Tensor& pixels = call.get(image).pixels;
  const double ratio = static_cast<double>(pixels.size(2)) / static_cast<double>(pixels.size(1));
  const auto heightAt = [&](std::size_t i) { return sides.at(sides.size() - 1 - i); };
  const std::size_t best =
      std::ranges::min(std::views::iota(std::size_t{0}, sides.size()), {}, [&](std::size_t i) {
        return std::abs(ratio - static_cast<double>(sides.at(i)) / heightAt(i));
      });
  call.set(scaled, {resizeImage(run, pixels, {heightAt(best), sides.at(best), "lanczos", true})});
}

void loadStyle(RunContext& /*run*/, NodeCall& call) {
  call.set(loaded, blaming(styleFile, [&] { return StyleModel::load(call.get(styleFile)); }));
}

void applyStyle(RunContext& run, NodeCall& call) {
  if (call.get(strengthType) != "multiply" && call.get(strength) != 1)
    throw InputError(strengthType.name, badInput("Gesso cannot bias attention. Choose multiply."));
  const Tensor tokens =
      blaming(pictures,
              [&] { return call.get(style).tokensOf(run, call.get(pictures).embeddings); }) *
      call.get(strength);
  changeEach(call, [&](Prompt& prompt) {
    if (prompt.hidden.size(2) != tokens.size(2)) {
      throw InputError(
          prompts.name,
          badInput("The prompt is {} wide, and the style model's tokens {}. Encode it for FLUX.",
                   prompt.hidden.size(2), tokens.size(2)));
    }
    prompt.append(tokens);
  });
}

}  // namespace

void addFluxNodes(NodeRegistry& registry) {
  registry.add(
      "conditioning",
      {{{.id = "FluxGuidance",
         .title = "FLUX Guidance",
         .summary = "Sets the guidance that FLUX.1 dev was distilled to take.",
         .inputs = {prompts, fluxGuidance},
         .outputs = {changed}},
        setGuidance},
       {{.id = "FluxDisableGuidance",
         .title = "FLUX Disable Guidance",
         .summary = "Runs FLUX without its guidance input, for models that were trained so.",
         .inputs = {prompts},
         .outputs = {changed}},
        disableGuidance},
       {{.id = "ReferenceLatent",
         .title = "Reference Latent",
         .summary = "Shows an editing model a picture to edit or draw on. Chain several for more.",
         .inputs = {prompts, reference},
         .outputs = {changed}},
        addReference},
       {{.id = "FluxKontextMultiReferenceLatentMethod",
         .title = "Reference Method",
         .summary = "Chooses how several references are laid out for the model.",
         .inputs = {prompts, method},
         .outputs = {changed}},
        setMethod},
       {{.id = "StyleModelApply",
         .title = "Apply Style Model",
         .summary = "Adds pictures to a prompt, so that FLUX makes variations of them.",
         .inputs = {prompts, style, pictures, strength, strengthType},
         .outputs = {changed}},
        applyStyle}});
  registry.add(
      "image",
      {{{.id = "FluxKontextImageScale",
         .title = "FLUX Kontext Image Scale",
         .summary = "Resizes and crops a picture to the nearest size that Kontext was trained at.",
         .inputs = {image},
         .outputs = {scaled}},
        scaleForKontext}});
  registry.add("loaders", {{{.id = "StyleModelLoader",
                             .title = "Load Style Model",
                             .summary = "Loads FLUX.1 Redux, which turns pictures into prompts.",
                             .inputs = {styleFile},
                             .outputs = {loaded}},
                            loadStyle}});
}

}  // namespace gesso::nodes
