#include "engine/families/flux3/describe/family.h"

#include <algorithm>
#include <array>

#include "engine/core/format.h"
#include "engine/recognition/naming/renaming.h"
#include "engine/recognition/naming/stream_names.h"
#include "engine/recognition/transformer_files.h"

namespace gesso::flux3 {
namespace {

using mmdit::sizeIn;

bool hasOriginalNames(const TensorFileHeader& header) {
  return sizeIn(header, "emb_in.image.weight", 0) > 0;
}

bool holds(const TensorFileHeader& header) {
  const Renaming names(header, denoiserPrefix(header), hasOriginalNames(header));
  return names.has("emb_in.image", "x_embedders.image") &&
         names.has("txt_mode_blocks", "txt_mode_blocks");
}

// The makers' files have queries, keys and values apart, and ComfyUI's quantised ones fuse them.
void addBlock(Renaming& names, const std::string& first, const std::string& other) {
  const std::string attention = other + "attn.";
  names.addFused(first + "qkv", {attention + "to_q", attention + "to_k", attention + "to_v"});
  for (int part = 0; const std::string letter : {"q", "k", "v"}) {
    names.addSpelling(first + letter + "_proj", formatted("{}qkv.part{}", first, part++),
                      attention + "to_" + letter);
  }
  names.add(first + "attn_out", attention + "to_out.0");
  mmdit::addHeadNorms(names, first, attention + "norm_");
  names.addDivided(first + "mlp_in", other + "ff.linear_in", 2);
  names.add(first + "mlp_out", other + "ff.linear_out");
}

TensorFileHeader relabel(const TensorFileHeader& header) {
  Renaming names(header, denoiserPrefix(header), hasOriginalNames(header));
  mmdit::addEmbedder(names, "time_in", "timestep_embedder");
  mmdit::addEmbedder(names, "ref_time_in", "target_timestep_embedder");
  names.add("emb_in", "x_embedders");
  names.add("txt_in", "context_embedder");
  for (const char* stack : {"early", "single"}) {
    for (const char* mode : {"image", "image_cond", "txt"}) {
      const std::string modulation = formatted("{}_stream_modulations.{}", stack, mode);
      names.add(modulation + ".lin", modulation + ".linear");
    }
  }
  names.add("final_layer.image.linear", "proj_out");
  names.addSwapped("final_layer.image.adaLN_modulation.1", "norm_out.linear");
  for (const auto& [stack, otherStack] :
       {Places{"content_mode_blocks.image", "mode_blocks.image"},
        {"content_mode_blocks.image_cond", "mode_blocks.image_cond"},
        {"txt_mode_blocks", "txt_mode_blocks"},
        {"single_blocks", "single_transformer_blocks"}}) {
    for (const auto& [first, other] : mmdit::blocksIn(names, stack, otherStack))
      addBlock(names, first, other);
  }
  return names.relabelled(familyName);
}

std::optional<ModelSummary> recognise(const ModelFiles& files) {
  std::optional<ModelSummary> summary = mmdit::summaryOf(files, familyName);
  if (!summary) return summary;
  const bool isDistilled = sizeIn(*files.denoiser(), "ref_time_in.in_layer.weight", 0) > 0;
  summary->architecture = isDistilled ? "FLUX 3 klein" : "FLUX 3 klein base";
  return summary;
}

bool isOwnLayer(const LoraLayer& layer) {
  if (layer.network != 0) return false;
  const std::string& place = layer.place;
  if (hasLayerNamed({&layer, 1}, {"mode_blocks_", "_stream_modulations_"})) return true;
  if (place.starts_with("single_transformer_blocks_"))
    return hasLayerNamed({&layer, 1}, {"_ff_linear_"});
  const auto endsIt = [&](std::string_view ending) { return place.ends_with(ending); };
  return place.starts_with("single_blocks_") &&
         std::ranges::any_of(std::array{"_q_proj", "_v_proj", "_attn_out", "_mlp_out"}, endsIt);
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
          .versionsByPromptWidth = {{20480, familyName}},
          .latentFormat = "kl-f16-packed",
          .encoderTypes = {{"flux3", "Qwen3-VL-4B"}},
          .encoders = {{encoderSlot, EncoderKind::Qwen3Vl}},
          .features = {Feature::StepCache},
          .loras = {.madeFor = loraMadeFor,
                    .inMetadata = {{"flux3", familyName},
                                   {"flux-3", familyName},
                                   {"flux_3", familyName},
                                   {"flux.3", familyName}}},
          .importDefaults = ImportDefaults{.nameWords = {"flux3"},
                                           .encoderFiles = {"qwen3vl_4b_int8_convrot.safetensors"},
                                           .vaeFile = "full_encoder_small_decoder.safetensors",
                                           .isFlow = true,
                                           .isDenoiserOnly = true}};
}

}  // namespace gesso::flux3
