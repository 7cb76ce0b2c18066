#include "engine/families/flux2/describe/family.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/recognition/naming/renaming.h"
#include "engine/recognition/naming/stream_names.h"
#include "engine/recognition/transformer_files.h"

namespace gesso::flux2 {
namespace {

using mmdit::sizeIn;

bool hasOriginalNames(const TensorFileHeader& header) {
  return sizeIn(header, "double_stream_modulation_img.lin.weight", 0) > 0;
}

bool holds(const TensorFileHeader& header) {
  const Renaming names(header, denoiserPrefix(header), hasOriginalNames(header));
  return names.has("double_stream_modulation_img", "double_stream_modulation_img") &&
         names.has("single_stream_modulation", "single_stream_modulation") &&
         names.has("img_in", "x_embedder");
}

// A gated layer's halves, and the three thirds of a single block's first layer, become parts. Each
// can then be streamed alone, and the feed-forward ones applied to some of the tokens at a time.
TensorFileHeader relabel(const TensorFileHeader& header) {
  Renaming names(header, denoiserPrefix(header), hasOriginalNames(header));
  mmdit::addEmbedder(names, "time_in", "time_guidance_embed.timestep_embedder");
  mmdit::addEmbedder(names, "guidance_in", "time_guidance_embed.guidance_embedder");
  names.add("img_in", "x_embedder");
  names.add("txt_in", "context_embedder");
  for (const std::string modulation :
       {"double_stream_modulation_img", "double_stream_modulation_txt", "single_stream_modulation"})
    names.add(modulation + ".lin", modulation + ".linear");
  names.add("final_layer.linear", "proj_out");
  names.addSwapped("final_layer.adaLN_modulation.1", "norm_out.linear");
  for (const auto& [first, other] : mmdit::blocksIn(names, "double_blocks", "transformer_blocks")) {
    mmdit::addJointAttention(names, first, other);
    for (const auto& [layers, otherLayers] : {Places{"img_mlp", "ff"}, {"txt_mlp", "ff_context"}}) {
      names.addDivided(first + layers + ".0", other + otherLayers + ".linear_in", 2);
      names.add(first + layers + ".2", other + otherLayers + ".linear_out");
    }
  }
  for (const auto& [first, other] :
       mmdit::blocksIn(names, "single_blocks", "single_transformer_blocks")) {
    names.addDivided(first + "linear1", other + "attn.to_qkv_mlp_proj", 3);
    names.add(first + "linear2", other + "attn.to_out");
    mmdit::addHeadNorms(names, first, other + "attn.norm_");
  }
  return names.relabelled(familyName);
}

// A klein's base, distilled and KV versions have the same shapes.
std::optional<ModelSummary> recognise(const ModelFiles& files) {
  std::optional<ModelSummary> summary = mmdit::summaryOf(files, familyName);
  if (!summary) return summary;
  const TensorFileHeader& header = *files.denoiser();
  const std::int64_t width = sizeIn(header, "img_in.weight", 0);
  summary->architecture = sizeIn(header, "guidance_in.in_layer.weight", 0) > 0 ? "FLUX.2 dev"
                          : width == 3072                                      ? "FLUX.2 klein 4B"
                          : width == 4096                                      ? "FLUX.2 klein 9B"
                                                                               : "FLUX.2 klein";
  return summary;
}

// Its forerunner has the same names for most layers, so their proportions and widths decide. A LoRA
// for only the attention of klein 4B's double blocks cannot be told from one for that.
bool isOwnLayer(const LoraLayer& layer) {
  if (layer.network != 0) return false;
  const std::string& place = layer.place;
  if (hasLayerNamed({&layer, 1}, {"_stream_modulation_img", "_stream_modulation_txt",
                                  "_qkv_mlp_proj", "_ff_context_linear_"}))
    return true;
  if (!place.starts_with("double_blocks_") && !place.starts_with("single_blocks_")) return false;
  if (layer.rows == 0) return false;
  if (place.ends_with("_linear1")) return layer.rows == 9 * layer.columns;
  if (place.ends_with("_linear2")) return layer.columns == 4 * layer.rows;
  if (place.ends_with("_mlp_0")) return layer.rows == 6 * layer.columns;
  return place.ends_with("_attn_qkv") && (layer.columns == 4096 || layer.columns == 6144);
}

std::string loraMadeFor(std::span<const LoraLayer> layers) {
  return std::ranges::any_of(layers, isOwnLayer) ? familyName : "";
}

}  // namespace

Family family() {
  return {.name = familyName,
          .versions = {familyName},
          .holds = holds,
          .relabel = relabel,
          .recognise = recognise,
          .versionsByPromptWidth = {{15360, "FLUX.2 dev"},
                                    {7680, "FLUX.2 klein 4B"},
                                    {12288, "FLUX.2 klein 9B"}},
          .latentFormat = latentFormatName,
          .encoderTypes = {{"flux2", "Mistral Small, Qwen3-4B or Qwen3-8B"}},
          .encoders = {{mistralSlot, EncoderKind::Mistral}, {qwenSlot, EncoderKind::Qwen3}},
          .features = {Feature::StepCache, Feature::Stages},
          .loras = {.madeFor = loraMadeFor,
                    .inMetadata = {{"flux2", familyName},
                                   {"flux-2", familyName},
                                   {"flux_2", familyName},
                                   {"flux.2", familyName}}},
          .importDefaults = ImportDefaults{.nameWords = {"flux2"},
                                           .encoderFiles = {"qwen_3_4b.safetensors"},
                                           .vaeFile = "flux2-vae.safetensors",
                                           .isFlow = true,
                                           .isDenoiserOnly = true}};
}

}  // namespace gesso::flux2
