#include "engine/families/qwen_image/describe/family.h"

#include <algorithm>

#include "engine/recognition/model_config.h"
#include "engine/recognition/naming/renaming.h"
#include "engine/recognition/transformer_files.h"

namespace gesso::qwen_image {
namespace {

using mmdit::sizeIn;

// The model and InstantX's ControlNets have the first stack of blocks, and a Fun ControlNet the
// second.
bool holds(const TensorFileHeader& header) {
  return std::ranges::any_of(std::array{"transformer_blocks", "control_blocks"},
                             [&](const std::string& stack) {
                               return sizeIn(header, stack + ".0.txt_mod.1.weight", 0) > 0 &&
                                      sizeIn(header, stack + ".0.attn.add_k_proj.weight", 0) > 0;
                             });
}

// ComfyUI kept diffusers' names.
TensorFileHeader relabel(const TensorFileHeader& header) {
  Renaming names(header, denoiserPrefix(header), /*isFirstNaming=*/true);
  for (const char* place : {"img_in", "txt_norm", "txt_in", "time_text_embed", "transformer_blocks",
                            "norm_out", "proj_out"})
    names.add(place, place);
  TensorFileHeader usual = names.relabelled(familyName);
  if (ModelConfig::ofNetwork(header).oneOf("zero_cond_t", {"false", "true"}) == "true")
    usual.tensors[denoiserPrefix(header) + cleanReferencesMarker] = {.dtype = "F32", .shape = {0}};
  return usual;
}

// The original, 2512, Edit and Edit 2509 have the same tensors.
std::optional<ModelSummary> recognise(const ModelFiles& files) {
  std::optional<ModelSummary> summary = mmdit::summaryOf(files, familyName);
  if (!summary || sizeIn(*files.denoiser(), "control_img_in.weight", 0) > 0) return std::nullopt;
  summary->architecture = sizeIn(*files.denoiser(), layeredTable, 0) > 0 ? "Qwen-Image-Layered"
                          : hasCleanReferences(*files.denoiser())        ? "Qwen-Image-Edit 2511"
                                                                         : familyName;
  summary->usualSide = 1328;
  return summary;
}

// Other families call their attention's layers the same, but none has as many blocks. Its successor
// has no layers for the text alone, and a feed-forward layer without a `net`.
std::string loraMadeFor(std::span<const LoraLayer> layers) {
  const auto isOwn = [](const LoraLayer& layer) {
    return layer.network == 0 && layer.place.starts_with("transformer_blocks_") &&
           hasLayerNamed({&layer, 1}, {"_img_mlp_net_", "_txt_mlp_net_", "_img_mod_1", "_txt_mod_1",
                                       "_blocks_59_attn_"});
  };
  return std::ranges::any_of(layers, isOwn) ? familyName : "";
}

}  // namespace

bool hasCleanReferences(const TensorFileHeader& header) {
  return header.find(denoiserPrefix(header) + cleanReferencesMarker) != nullptr;
}

Family family() {
  return {
      .name = familyName,
      .versions = {familyName},
      .holds = holds,
      .relabel = relabel,
      .recognise = recognise,
      .latentFormat = "wan_2.1_vae",
      .encoderTypes = {{"qwen_image", "Qwen2.5-VL 7B"}},
      .encoders = {{encoderSlot, EncoderKind::Qwen2}},
      .features = {Feature::Controls, Feature::StepCache, Feature::Stages},
      .loras = {.madeFor = loraMadeFor,
                .inMetadata = {{"qwen_image", familyName}, {"qwen-image", familyName}}},
      .importDefaults = ImportDefaults{.nameWords = {"qwenimage"},
                                       .encoderFiles = {"qwen_2.5_vl_7b_fp8_scaled.safetensors"},
                                       .vaeFile = "qwen_image_vae.safetensors",
                                       .isFlow = true,
                                       .isDenoiserOnly = true,
                                       .shiftNode = "ModelSamplingAuraFlow"},
      .modelPatches = {{"Qwen-Image DiffSynth ControlNet", "controlnet_blocks.0.y_rms.",
                        "QwenImageDiffsynthControlnet"}}};
}

}  // namespace gesso::qwen_image
