#include "engine/families/qwen_image_21/describe/family.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/recognition/naming/renaming.h"
#include "engine/recognition/transformer_files.h"

namespace gesso::qwen_image_21 {
namespace {

using mmdit::sizeIn;

bool holds(const TensorFileHeader& header) {
  return sizeIn(header, "txt_in.text_norm.weight", 0) > 0 &&
         sizeIn(header, "modulation.1.weight", 0) > 0;
}

// ComfyUI's names are diffusers', but that it joins the first two feed-forward layers.
TensorFileHeader relabel(const TensorFileHeader& header) {
  Renaming names(header, denoiserPrefix(header),
                 sizeIn(header, "transformer_blocks.0.img_mlp.gate_up.weight", 0) > 0);
  for (const char* place :
       {"time_text_embed", "modulation", "txt_in", "img_in", "norm_out", "proj_out"})
    names.add(place, place);
  for (int i = 0;; ++i) {
    const std::string block = formatted("transformer_blocks.{}", i);
    if (!names.has(block, block)) break;
    names.add(block, block);
    const std::string layers = block + ".img_mlp.";
    names.addFused(layers + "gate_up", {layers + "gate_layer", layers + "proj"});
  }
  return names.relabelled(familyName);
}

// Turbo has the same shapes.
std::optional<ModelSummary> recognise(const ModelFiles& files) {
  std::optional<ModelSummary> summary = mmdit::summaryOf(files, familyName);
  if (summary) summary->architecture = familyName;
  return summary;
}

// Its feed-forward layers have names of their own. Its attention has the usual ones, so a LoRA with
// nothing else is told by the width.
std::string loraMadeFor(std::span<const LoraLayer> layers) {
  constexpr std::int64_t width = 4096;
  const auto isAttention = [](const LoraLayer& layer) {
    return layer.columns == width && layer.place.starts_with("transformer_blocks_") &&
           hasLayerNamed({&layer, 1}, {"_attn_to_q", "_attn_to_k", "_attn_to_v", "_attn_to_out"});
  };
  const bool isOwn = hasLayerNamed(layers, {"_img_mlp_gate_", "_img_mlp_proj", "_img_mlp_out"}) ||
                     (!layers.empty() && std::ranges::all_of(layers, isAttention));
  return isOwn ? familyName : "";
}

}  // namespace

Family family() {
  return {.name = familyName,
          .versions = {familyName},
          .holds = holds,
          .relabel = relabel,
          .recognise = recognise,
          .latentFormat = "qwen_image_2.1_vae",
          .encoderTypes = {{"qwen_image", "Qwen3-VL 8B"}},
          .encoders = {{encoderSlot, EncoderKind::Qwen3Vl}},
          .features = {Feature::StepCache},
          .loras = {.madeFor = loraMadeFor},
          .importDefaults = ImportDefaults{.nameWords = {"qwenimage21"},
                                           .encoderFiles = {"qwen3vl_8b_int8_convrot.safetensors"},
                                           .vaeFile = "qwen_image_2.1_vae_bf16.safetensors",
                                           .isFlow = true,
                                           .isDenoiserOnly = true,
                                           .shiftNode = "ModelSamplingAuraFlow"}};
}

}  // namespace gesso::qwen_image_21
