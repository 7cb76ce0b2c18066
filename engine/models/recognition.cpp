#include "engine/models/recognition.h"

#include <algorithm>
#include <array>

#include "engine/core/text.h"
#include "engine/models/families.h"

namespace gesso {

#define GESSO_DECLARE(family) \
  namespace family {          \
  Recogniser recogniser();    \
  }
GESSO_FOR_EACH_FAMILY(GESSO_DECLARE)

namespace {

#define GESSO_RECOGNISER(family) std::pair{#family, &family::recogniser},
constexpr std::array recognisers{GESSO_FOR_EACH_FAMILY(GESSO_RECOGNISER)};

void addSizes(const ModelFiles& files, ModelSummary& summary) {
  std::map<std::string, std::uint64_t> countByType;
  const auto add = [&](const SafetensorsHeader& header) {
    summary.fileBytes += header.fileBytes;
    for (const auto& [name, entry] : header.tensors) {
      const auto count = static_cast<std::uint64_t>(entry.elements());
      summary.parameters += count;
      countByType[entry.dtype] += count;
    }
  };
  if (files.checkpoint) add(*files.checkpoint);
  for (const auto& [name, header] : files.components) add(*header);
  if (countByType.empty()) return;
  summary.precision = std::ranges::max_element(countByType, {}, [](const auto& type) {
                        return type.second;
                      })->first;
}

}  // namespace

HeaderPtr withUsualNames(HeaderPtr header) {
  if (foreignFamilyOf(*header) != nullptr) return header;
  for (const auto& [family, recogniser] : recognisers) {
    const auto relabel = recogniser().relabel;
    if (auto usual = relabel != nullptr ? relabel(*header) : std::nullopt)
      return std::make_shared<const SafetensorsHeader>(std::move(*usual));
  }
  return header;
}

const char* foreignFamilyOf(const SafetensorsHeader& header) {
  // How a tensor's name starts, in the original code or in diffusers.
  constexpr auto telltales = std::to_array<std::pair<const char*, const char*>>({
      {"FLUX.2", "double_stream_modulation_img."},
      {"Qwen-Image", "transformer_blocks.0.img_mod."},
      {"Wan", "head.modulation"},
      {"Wan", "condition_embedder.time_proj."},
      {"Chroma", "distilled_guidance_layer."},
      {"Hunyuan Video", "txt_in.individual_token_refiner."},
      {"Hunyuan Video", "context_embedder.token_refiner."},
      {"AuraFlow", "double_layers.0.attn.w1q."},
      {"AuraFlow", "joint_transformer_blocks."},
      {"LTX-Video or PixArt", "adaln_single."},
      {"Stable Cascade", "clf.1.weight"},
  });
  const std::string prefix = denoiserPrefix(header);
  for (const auto& [family, start] : telltales) {
    if (header.hasPrefix(prefix + start)) return family;
  }
  constexpr std::int64_t zImageWidth = 3840;
  const TensorEntry* captions = header.find(prefix + "cap_embedder.1.weight");
  if (captions == nullptr || captions->shape.empty()) return nullptr;
  return captions->shape.front() == zImageWidth ? "Z-Image" : "Lumina 2";
}

ModelSummary recogniseModel(const ModelFiles& files) {
  const HeaderPtr denoiser = files.denoiser();
  if (const char* foreign = denoiser ? foreignFamilyOf(*denoiser) : nullptr) {
    throw badInput("{} is a {} model, which Gesso cannot run yet. Choose a {} model.",
                   files.path.string(), foreign, familiesThatRun);
  }
  for (const auto& [family, recogniser] : recognisers) {
    if (std::optional<ModelSummary> summary = recogniser().recognise(files)) {
      summary->family = family;
      addSizes(files, *summary);
      return *summary;
    }
  }
  throw badInput(
      "{} holds no diffusion model that Gesso can run; it may be a LoRA, a VAE or another family. "
      "Choose a {} model.",
      files.path.string(), familiesThatRun);
}

ModelSummary inspectModel(const Path& path) { return recogniseModel(readModelFiles(path)); }

std::optional<std::string> missingPart(const ModelSummary& summary, std::string_view modelName,
                                       std::string_view type) {
  const bool lacksText = type == "CLIP" && !summary.hasTextEncoder;
  if (!lacksText && (type != "VAE" || summary.hasVae)) return std::nullopt;
  return formatted(
      "{} has no {}. Take {} from {}, or from another CheckpointLoaderSimple that loads a complete "
      "{} model.",
      inQuotes(modelName), lacksText ? "text encoder" : "VAE", type,
      lacksText ? "CLIPLoader or DualCLIPLoader" : "VAELoader", summary.architecture);
}

}  // namespace gesso
