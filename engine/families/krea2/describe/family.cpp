#include "engine/families/krea2/describe/family.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/recognition/naming/renaming.h"
#include "engine/recognition/transformer_files.h"

namespace gesso::krea2 {
namespace {

bool hasOriginalNames(const TensorFileHeader& header) {
  return mmdit::sizeIn(header, "txtfusion.projector.weight", 0) > 0;
}

bool holds(const TensorFileHeader& header) {
  return hasOriginalNames(header) || mmdit::sizeIn(header, "text_fusion.projector.weight", 0) > 0;
}

void addBlocks(Renaming& names, const char* stack, const char* otherStack) {
  for (int i = 0;; ++i) {
    const std::string block = formatted("{}.{}", stack, i);
    const std::string other = formatted("{}.{}", otherStack, i);
    if (!names.has(block, other)) return;
    for (const auto& [part, otherPart] : {Places{".attn.wq", ".attn.to_q"},
                                          {".attn.wk", ".attn.to_k"},
                                          {".attn.wv", ".attn.to_v"},
                                          {".attn.wo", ".attn.to_out.0"},
                                          {".attn.gate", ".attn.to_gate"},
                                          {".attn.qknorm.qnorm.scale", ".attn.norm_q.weight"},
                                          {".attn.qknorm.knorm.scale", ".attn.norm_k.weight"},
                                          {".mlp", ".ff"},
                                          {".prenorm.scale", ".norm1.weight"},
                                          {".postnorm.scale", ".norm2.weight"},
                                          {".mod.lin", ".scale_shift_table"}})
      names.add(block + part, other + otherPart);
  }
}

// Krea's own names, which ComfyUI uses, come first, and diffusers' second.
TensorFileHeader relabel(const TensorFileHeader& header) {
  Renaming names(header, denoiserPrefix(header), hasOriginalNames(header));
  for (const auto& [first, other] : {Places{"first", "img_in"},
                                     {"tmlp.0", "time_embed.linear_1"},
                                     {"tmlp.2", "time_embed.linear_2"},
                                     {"tproj.1", "time_mod_proj"},
                                     {"txtfusion.projector", "text_fusion.projector"},
                                     {"txtmlp.0.scale", "txt_in.norm.weight"},
                                     {"txtmlp.1", "txt_in.linear_1"},
                                     {"txtmlp.3", "txt_in.linear_2"},
                                     {"last.linear", "final_layer.linear"},
                                     {"last.norm.scale", "final_layer.norm.weight"},
                                     {"last.modulation.lin", "final_layer.scale_shift_table"}})
    names.add(first, other);
  addBlocks(names, "txtfusion.layerwise_blocks", "text_fusion.layerwise_blocks");
  addBlocks(names, "txtfusion.refiner_blocks", "text_fusion.refiner_blocks");
  addBlocks(names, "blocks", "transformer_blocks");
  TensorFileHeader result = names.relabelled(familyName);
  // diffusers keeps a block's six modulation vectors as rows, and the original end to end.
  for (auto& [name, entry] : result.tensors) {
    if (name.ends_with(".mod.lin") && entry.strides.empty()) entry.shape = {entry.elements()};
  }
  return result;
}

// Turbo and Raw have the same shapes.
std::optional<ModelSummary> recognise(const ModelFiles& files) {
  std::optional<ModelSummary> summary = mmdit::summaryOf(files, familyName);
  if (summary) summary->architecture = familyName;
  return summary;
}

std::string loraMadeFor(std::span<const LoraLayer> layers) {
  const auto isItsOwn = [](const LoraLayer& layer) {
    const std::string& place = layer.place;
    if (layer.network != 0) return false;
    if (place.starts_with("txtfusion_") || place.starts_with("text_fusion_")) return true;
    if (place.starts_with("blocks_"))
      return hasLayerNamed({&layer, 1}, {"_attn_wq", "_attn_wk", "_attn_wv", "_attn_wo"});
    // Under diffusers' names, only its gate and its few key heads tell it from other families.
    return place.starts_with("transformer_blocks_") && layer.columns == 6144 &&
           (place.ends_with("_attn_to_gate") ||
            (place.ends_with("_attn_to_k") && layer.rows == 1536));
  };
  return std::ranges::any_of(layers, isItsOwn) ? familyName : "";
}

}  // namespace

Family family() {
  return {.name = familyName,
          .versions = {familyName},
          .holds = holds,
          .relabel = relabel,
          .recognise = recognise,
          .latentFormat = "wan_2.1_vae",
          .encoderTypes = {{"krea2", "Qwen3-VL-4B"}},
          .encoders = {{encoderSlot, EncoderKind::Qwen3Vl}},
          .features = {Feature::StepCache},
          .loras = {.madeFor = loraMadeFor,
                    .inMetadata = {{"krea2", familyName}, {"krea-2", familyName}}},
          .importDefaults = ImportDefaults{.nameWords = {"krea2"},
                                           .encoderFiles = {"qwen3vl_4b_fp8_scaled.safetensors"},
                                           .vaeFile = "qwen_image_vae.safetensors",
                                           .isFlow = true,
                                           .isDenoiserOnly = true,
                                           .shiftNode = "ModelSamplingAuraFlow"}};
}

}  // namespace gesso::krea2
