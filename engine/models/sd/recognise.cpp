#include <optional>

#include "engine/models/recognition.h"
#include "engine/models/sd/layout.h"
#include "engine/models/sd/settings.h"

namespace gesso::sd {
namespace {

constexpr const char* version1 = "Stable Diffusion 1.x";
constexpr const char* version2 = "Stable Diffusion 2.x";

bool hasLinearProjections(const SafetensorsHeader& header) {
  for (const auto& [name, entry] : header.tensors) {
    if (name.ends_with(".proj_in.weight")) return entry.shape.size() == 2;
  }
  return false;
}

// UNets that share the layout but take more than a latent and a prompt.
void refuseRelatives(const Path& path, const TensorEntry& firstConvolution,
                     const TensorEntry& lastConvolution, bool takesExtraVector) {
  const char* kind = nullptr;
  if (takesExtraVector) {
    kind = "an SDXL, video or other model with extra conditioning";
  } else if (firstConvolution.shape.size() != 4 || lastConvolution.shape.size() != 4 ||
             firstConvolution.shape[1] != lastConvolution.shape[0]) {
    kind = "an inpainting, depth or editing model";
  }
  if (kind != nullptr) {
    throw badInput(
        "{} is {}, which Gesso cannot run. Choose a Stable Diffusion 1.x or 2.x text-to-image "
        "model.",
        path.string(), kind);
  }
}

std::optional<ModelSummary> recogniseCheckpoint(const SafetensorsHeader& header) {
  const std::string unet = unetPrefix(header);
  const TensorEntry* first = header.find(unet + "input_blocks.0.0.weight");
  const TensorEntry* last = header.find(unet + "out.2.weight");
  if (first == nullptr || last == nullptr) return std::nullopt;
  refuseRelatives(header.path, *first, *last, header.hasPrefix(unet + "label_emb."));
  return ModelSummary{.architecture = isVersion2(header) ? version2 : version1,
                      .hasTextEncoder = textEncoderPrefix(header).has_value(),
                      .hasVae = hasVae(header)};
}

std::optional<ModelSummary> recogniseFolder(const ModelFiles& files) {
  const auto unet = files.components.find("unet");
  if (unet == files.components.end()) {
    if (files.pipeline != "StableDiffusionPipeline") return std::nullopt;
    throw badInput("{} has no unet/diffusion_pytorch_model.safetensors. Download the folder again.",
                   files.path.string());
  }
  const SafetensorsHeader& header = *unet->second;
  const TensorEntry* first = header.find("conv_in.weight");
  const TensorEntry* last = header.find("conv_out.weight");
  if (first == nullptr || last == nullptr) return std::nullopt;
  refuseRelatives(files.path, *first, *last,
                  header.hasPrefix("add_embedding.") || header.hasPrefix("class_embedding.") ||
                      header.hasPrefix("time_embedding.cond_proj."));
  return ModelSummary{.architecture = hasLinearProjections(header) ? version2 : version1,
                      .hasTextEncoder = files.components.contains("text_encoder"),
                      .hasVae = files.components.contains("vae")};
}

}  // namespace

bool isVersion2(const SafetensorsHeader& checkpoint) {
  return textEncoderPrefix(checkpoint).value_or("").ends_with(".model.") ||
         hasLinearProjections(checkpoint);
}

// Declared through families.h.
std::optional<ModelSummary> recognise(const ModelFiles& files) {
  auto summary = files.checkpoint ? recogniseCheckpoint(*files.checkpoint) : recogniseFolder(files);
  if (summary) readSettings(files);
  return summary;
}

}  // namespace gesso::sd
