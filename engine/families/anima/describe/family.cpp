#include "engine/families/anima/describe/family.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/recognition/naming/renaming.h"
#include "engine/recognition/transformer_files.h"

namespace gesso::anima {
namespace {

using mmdit::sizeIn;

// Without its adapter for the text, it is Cosmos Predict2.
bool hasOriginalNames(const TensorFileHeader& header) {
  return sizeIn(header, "llm_adapter.embed.weight", 0) > 0 &&
         sizeIn(header, "blocks.0.mlp.layer1.weight", 0) > 0;
}

bool holds(const TensorFileHeader& header) {
  return hasOriginalNames(header) || (sizeIn(header, "text_conditioner.embed.weight", 0) > 0 &&
                                      sizeIn(header, "patch_embed.proj.weight", 0) > 0);
}

void addBlock(Renaming& names, const std::string& block, const std::string& other) {
  for (const auto& [attention, otherAttention] :
       {Places{".self_attn", ".attn1"}, {".cross_attn", ".attn2"}}) {
    for (const auto& [part, otherPart] : {Places{".q_proj", ".to_q"},
                                          {".k_proj", ".to_k"},
                                          {".v_proj", ".to_v"},
                                          {".output_proj", ".to_out.0"},
                                          {".q_norm", ".norm_q"},
                                          {".k_norm", ".norm_k"}})
      names.add(block + attention + part, other + otherAttention + otherPart);
  }
  for (const auto& [sublayer, norm] :
       {Places{"self_attn", "norm1"}, {"cross_attn", "norm2"}, {"mlp", "norm3"}}) {
    for (const int layer : {1, 2}) {
      names.add(formatted("{}.adaln_modulation_{}.{}", block, sublayer, layer),
                formatted("{}.{}.linear_{}", other, norm, layer));
    }
  }
  names.add(block + ".mlp.layer1", other + ".ff.net.0.proj");
  names.add(block + ".mlp.layer2", other + ".ff.net.2");
}

// Cosmos's own names, which ComfyUI uses, come first, and diffusers' second.
TensorFileHeader relabel(const TensorFileHeader& header) {
  Renaming names(header, denoiserPrefix(header), hasOriginalNames(header));
  for (const auto& [first, other] : {Places{"llm_adapter", "text_conditioner"},
                                     {"x_embedder.proj.1", "patch_embed.proj"},
                                     {"t_embedder.1", "time_embed.t_embedder"},
                                     {"t_embedding_norm", "time_embed.norm"},
                                     {"final_layer.adaln_modulation.1", "norm_out.linear_1"},
                                     {"final_layer.adaln_modulation.2", "norm_out.linear_2"},
                                     {"final_layer.linear", "proj_out"}})
    names.add(first, other);
  for (int i = 0;; ++i) {
    const std::string block = formatted("blocks.{}", i);
    const std::string other = formatted("transformer_blocks.{}", i);
    if (!names.has(block, other)) return names.relabelled(familyName);
    addBlock(names, block, other);
  }
}

std::optional<ModelSummary> recognise(const ModelFiles& files) {
  std::optional<ModelSummary> summary = mmdit::summaryOf(files, familyName);
  if (summary) summary->architecture = familyName;
  return summary;
}

std::string loraMadeFor(std::span<const LoraLayer> layers) {
  // A LoRA for the smaller Cosmos Predict2 cannot be told from Anima's. The larger is this wide.
  constexpr std::int64_t largerCosmos = 5120;
  if (std::ranges::count(layers, largerCosmos, &LoraLayer::columns) > 0) return "";
  const auto isItsOwn = [](const LoraLayer& layer) {
    const std::string& place = layer.place;
    if (layer.network != 0) return false;
    if (place.starts_with("llm_adapter_") || place.starts_with("text_conditioner_")) return true;
    if (place.starts_with("blocks_"))
      return hasLayerNamed({&layer, 1}, {"_attn_q_proj", "_attn_k_proj", "_mlp_layer"});
    // Other families have diffusers' names for it too, but not a prompt of half their width.
    return place.starts_with("transformer_blocks_") && place.ends_with("_attn2_to_k") &&
           layer.rows == 2 * layer.columns;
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
          .encoderTypes = {{"stable_diffusion", "Qwen3-0.6B"}},
          .encoders = {{encoderSlot, EncoderKind::Qwen3}},
          .features = {Feature::StepCache},
          .loras = {.madeFor = loraMadeFor, .inMetadata = {{"anima", familyName}}},
          .importDefaults = ImportDefaults{.nameWords = {"animabase", "animapreview", "animaturbo"},
                                           .encoderFiles = {"qwen_3_06b_base.safetensors"},
                                           .vaeFile = "qwen_image_vae.safetensors",
                                           .isFlow = true,
                                           .isDenoiserOnly = true,
                                           .shiftNode = "ModelSamplingAuraFlow"},
          .modelPatches = {{"Anima LLLite", "lllite_conditioning1.", "AnimaLLLiteApply"}}};
}

}  // namespace gesso::anima
