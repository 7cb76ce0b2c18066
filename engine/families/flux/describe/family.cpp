#include "engine/families/flux/describe/family.h"

#include "engine/core/format.h"
#include "engine/recognition/naming/stream_names.h"
#include "engine/recognition/transformer_files.h"

namespace gesso::flux {
namespace {

using mmdit::sizeIn;

void addDoubleBlock(Renaming& names, const std::string& first, const std::string& other) {
  for (const auto& [part, otherPart] : {Places{"img_mod.lin", "norm1.linear"},
                                        {"txt_mod.lin", "norm1_context.linear"},
                                        {"img_mlp.0", "ff.net.0.proj"},
                                        {"img_mlp.2", "ff.net.2"},
                                        {"txt_mlp.0", "ff_context.net.0.proj"},
                                        {"txt_mlp.2", "ff_context.net.2"}})
    names.add(first + part, other + otherPart);
  mmdit::addJointAttention(names, first, other);
}

void addSingleBlock(Renaming& names, const std::string& first, const std::string& other,
                    std::int64_t width) {
  names.add(first + "modulation.lin", other + "norm.linear");
  names.addFused(
      first + "linear1",
      {other + "attn.to_q", other + "attn.to_k", other + "attn.to_v", other + "proj_mlp"}, width);
  names.add(first + "linear2", other + "proj_out");
  mmdit::addHeadNorms(names, first, other + "attn.norm_");
}

bool hasOriginalNames(const TensorFileHeader& header) {
  return sizeIn(header, "double_blocks.0.img_attn.qkv.weight", 0) > 0;
}

std::int64_t widthOf(const TensorFileHeader& header) {
  return sizeIn(header, hasOriginalNames(header) ? "img_in.weight" : "x_embedder.weight", 0);
}

bool holds(const TensorFileHeader& header) {
  const Renaming names(header, denoiserPrefix(header), hasOriginalNames(header));
  return widthOf(header) > 0 &&
         names.has("double_blocks.0", "transformer_blocks.0.attn.norm_added_k") &&
         names.has("vector_in", "time_text_embed.text_embedder");
}

TensorFileHeader relabel(const TensorFileHeader& header) {
  const std::int64_t width = widthOf(header);
  Renaming names(header, denoiserPrefix(header), hasOriginalNames(header));
  for (const auto& [first, other] :
       {Places{"time_in", "timestep"}, {"guidance_in", "guidance"}, {"vector_in", "text"}})
    mmdit::addEmbedder(names, first, formatted("time_text_embed.{}_embedder", other));
  names.add("img_in", "x_embedder");
  names.add("txt_in", "context_embedder");
  names.add("pos_embed_input", "controlnet_x_embedder");
  names.add("final_layer.linear", "proj_out");
  names.addSwapped("final_layer.adaLN_modulation.1", "norm_out.linear");
  for (const auto& [first, other] : mmdit::blocksIn(names, "double_blocks", "transformer_blocks"))
    addDoubleBlock(names, first, other);
  for (const auto& [first, other] :
       mmdit::blocksIn(names, "single_blocks", "single_transformer_blocks"))
    addSingleBlock(names, first, other, width);
  TensorFileHeader usual = names.relabelled("FLUX");
  usual.relabelled->widenable = "img_in.weight";
  return usual;
}

// Kontext has dev's shapes.
std::optional<ModelSummary> recognise(const ModelFiles& files) {
  std::optional<ModelSummary> summary = mmdit::summaryOf(files, "FLUX");
  if (!summary) return summary;
  const TensorFileHeader& header = *files.denoiser();
  const std::int64_t inputs = sizeIn(header, "img_in.weight", 1);
  const std::int64_t outputs = sizeIn(header, "final_layer.linear.weight", 0);
  const bool isGuided = sizeIn(header, "guidance_in.in_layer.weight", 0) > 0;
  summary->architecture = inputs > 2 * outputs ? "FLUX.1 Fill"
                          : inputs > outputs   ? "FLUX.1 Canny or Depth"
                          : isGuided           ? "FLUX.1 dev"
                                               : "FLUX.1 schnell";
  return summary;
}

std::string loraMadeFor(std::span<const LoraLayer> layers) {
  return hasLayerNamed(layers, {"double_blocks", "single_blocks", "single_transformer_blocks"})
             ? "FLUX"
             : "";
}

LoraDialect loraDialect() {
  return {// XLabs and USO name the layers after their own attention processors.
          .spellings = {{".processor.qkv_lora1.", ".img_attn.qkv.lora."},
                        {".processor.qkv_lora2.", ".txt_attn.qkv.lora."},
                        {".processor.proj_lora1.", ".img_attn.proj.lora."},
                        {".processor.proj_lora2.", ".txt_attn.proj.lora."},
                        {".processor.qkv_lora.", ".linear1_qkv.lora."},
                        {".processor.proj_lora.", ".linear2.lora."}},
          // Black Forest Labs' control LoRAs bring norms of their own.
          .replacedEndings = {"_norm.scale"},
          // A single block's queries, keys and values are fused with a feed-forward layer.
          .leadingParts = {{"_linear1", "_qkv", 3}}};
}

}  // namespace

Family family() {
  return {
      .name = "FLUX",
      .versions = {"FLUX.1"},
      .aliases = {"Kontext", "schnell", "USO"},
      .holds = holds,
      .relabel = relabel,
      .recognise = recognise,
      .latentFormat = "ae",
      .encoderTypes = {{"flux", "CLIP-L and T5", 2, 2}},
      .encoders = {{"clip_l", EncoderKind::ClipL}, {"t5xxl", EncoderKind::T5}},
      .features = {Feature::Controls, Feature::StepCache, Feature::Stages},
      .loras = {.madeFor = loraMadeFor, .inMetadata = {{"flux", "FLUX"}}, .dialect = loraDialect()},
      .importDefaults = ImportDefaults{.nameWords = {"flux"},
                                       .encoderFiles = {"clip_l.safetensors",
                                                        "t5xxl_fp8_e4m3fn_scaled.safetensors"},
                                       .vaeFile = "ae.safetensors",
                                       .isFlow = true,
                                       .isDenoiserOnly = true,
                                       .hasDistilledGuidance = true,
                                       .unguidedWord = "schnell"},
      .modelPatches = {{"USO style projector for FLUX.1", "feature_embedder.mid_layer_norm.",
                        "USOStyleReference"}}};
}

}  // namespace gesso::flux
