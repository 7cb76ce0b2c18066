#include "engine/check/file_kinds.h"

#include <algorithm>
#include <array>

#include "engine/family_registry/inspection.h"
#include "engine/family_registry/lora_families.h"
#include "engine/family_registry/model_patches.h"
#include "engine/recognition/language_models.h"

namespace gesso {
namespace {

using Header = TensorFileHeader;
using Names = std::initializer_list<const char*>;

bool hasStart(const Header& header, Names starts) {
  return std::ranges::any_of(starts, [&](const char* start) { return header.hasPrefix(start); });
}

bool hasEnding(const Header& header, Names endings) {
  return std::ranges::any_of(header.tensors, [&](const auto& tensor) {
    return std::ranges::any_of(endings,
                               [&](const char* end) { return tensor.first.ends_with(end); });
  });
}

bool isModelPatch(const Header& header) { return findModelPatch(header).has_value(); }

bool isControlNet(const Header& header) {
  return hasEnding(header, {"input_hint_block.0.weight", "controlnet_cond_embedding.conv_in.weight",
                            "body.0.block1.weight", "body.0.resnets.0.block1.weight",
                            "controlnet_blocks.0.weight", "control_img_in.weight"});
}

bool isDiffusionModel(const Header& header) {
  return header.relabelled || (foreignFamilyOf(header) != nullptr && !isLora(header)) ||
         hasStart(header, {"model.diffusion_model.input_blocks.0.0.weight", "out.2.weight",
                           "conv_norm_out.weight"});
}

bool isClipVision(const Header& header) {
  return hasStart(header, {"vision_model.", "visual."}) && !visionTowerPrefix(header);
}

bool isTextEncoder(const Header& header) {
  return hasStart(
      header, {"text_model.embeddings.", "embeddings.token_embedding.", "token_embedding.weight",
               "encoder.block.0.layer.0.SelfAttention.", "model.embed_tokens.", "embed_tokens.",
               "model.language_model.embed_tokens.", "language_model."});
}

bool isStyleModel(const Header& header) { return hasStart(header, {"redux_down."}); }

bool isVae(const Header& header) { return vaePrefix(header) == ""; }

bool isTinyVae(const Header& header) {
  return hasStart(header, {"taesd_decoder.", "decoder.layers.0.weight", "3.conv.0.weight"});
}

bool isEmbedding(const Header& header) {
  return hasStart(header, {"emb_params", "string_to_param."}) || header.find("clip_g") != nullptr ||
         header.find("clip_l") != nullptr;
}

bool isUpscaler(const Header& header) {
  return hasStart(header, {"conv_first.weight", "model.1.sub.0.", "body.0.weight"});
}

struct Kind {
  bool (*holds)(const Header&);
  const char* article;
  const char* label;
  const char* use;
  std::array<std::string_view, 4> folders;  // Its own, then others whose loaders may take it.
};

// A file may fit several. The first that fits names it.
constexpr auto kinds = std::to_array<Kind>({
    {isModelPatch, "a", "model patch", "load it with ModelPatchLoader", {"model_patches"}},
    {isControlNet, "a", "ControlNet", "load it with ControlNetLoader", {"controlnet"}},
    {isDiffusionModel,
     "a",
     "checkpoint",
     "load it with CheckpointLoaderSimple",
     {"checkpoints", "diffusion_models", "vae", "text_encoders"}},
    {isLora, "a", "LoRA", "load it with LoraLoader", {"loras"}},
    {isClipVision, "a", "CLIP vision model", "load it with CLIPVisionLoader", {"clip_vision"}},
    {isTextEncoder, "a", "text encoder", "load it with CLIPLoader", {"text_encoders"}},
    {isStyleModel, "a", "style model", "load it with StyleModelLoader", {"style_models"}},
    {isVae, "a", "VAE", "load it with VAELoader", {"vae"}},
    {isTinyVae, "a", "tiny VAE", "it will draw previews", {"vae_approx", "vae"}},
    {isEmbedding, "an", "embedding", "write embedding:NAME in a prompt", {"embeddings"}},
    {isUpscaler, "an", "upscaler", "load it with UpscaleModelLoader", {"upscale_models"}},
});

const Kind* kindOf(const Header& header) {
  for (const Kind& kind : kinds) {
    if (kind.holds(header)) return &kind;
  }
  return nullptr;
}

}  // namespace

std::string describeKind(const Header& header) {
  if (const char* foreign = foreignPartOf(header)) return foreign;
  if (const auto patch = findModelPatch(header)) return patch->kind.name;
  if (const auto model = findLanguageModel(header); model && model->isAlone())
    return titleOf(*model, header) + " text encoder";
  if (visionTowerPrefix(header) && !findLanguageModel(header))
    return "vision tower of a GGUF text encoder";
  if (isClipVision(header) && isTextEncoder(header)) return "CLIP text and vision model";
  const Kind* kind = kindOf(header);
  if (kind == nullptr || kind->holds == isDiffusionModel) return "";
  const std::string family = kind->holds == isLora ? familyOfLora(header) : "";
  return family.empty() ? kind->label : family + " " + kind->label;
}

std::string folderFor(const Header& header) {
  const Kind* kind = kindOf(header);
  return std::string(kind != nullptr ? kind->folders.front() : "checkpoints");
}

void requireKind(const Header& header, std::string_view folder) {
  refuseForeignPart(header);
  const Kind* wanted = nullptr;
  for (const Kind& kind : kinds) {
    if (std::ranges::find(kind.folders, folder) == kind.folders.end()) continue;
    if (kind.holds(header)) return;
    if (wanted == nullptr || kind.folders.front() == folder) wanted = &kind;
  }
  const Kind* found = kindOf(header);
  if (wanted == nullptr || found == nullptr) return;
  throw badInput("{} is {} {}, not {} {}. Move it to the {} folder, and {}.", header.path.string(),
                 found->article, found->label, wanted->article, wanted->label,
                 found->folders.front(), found->use);
}

}  // namespace gesso
