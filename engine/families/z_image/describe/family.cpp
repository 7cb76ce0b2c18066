#include "engine/families/z_image/describe/family.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/recognition/naming/renaming.h"
#include "engine/recognition/transformer_files.h"

namespace gesso::z_image {
namespace {

using mmdit::sizeIn;

// Lumina 2 has nearly the same names, but an activation comes before its modulation's layer.
bool holds(const TensorFileHeader& header) {
  return sizeIn(header, "cap_embedder.1.weight", 0) > 0 &&
         sizeIn(header, "noise_refiner.0.adaLN_modulation.0.weight", 0) > 0;
}

void addBlock(Renaming& names, const std::string& block) {
  names.add(block, block);
  const std::string attention = block + ".attention.";
  names.addFused(attention + "qkv", {attention + "to_q", attention + "to_k", attention + "to_v"});
  for (const auto& [first, other] :
       {Places{"out", "to_out.0"}, {"q_norm", "norm_q"}, {"k_norm", "norm_k"}})
    names.add(attention + first, attention + other);
}

// ComfyUI's names come first, and diffusers' second.
TensorFileHeader relabel(const TensorFileHeader& header) {
  Renaming names(header, denoiserPrefix(header),
                 sizeIn(header, "noise_refiner.0.attention.qkv.weight", 0) > 0);
  for (const char* place : {"t_embedder", "cap_embedder", "cap_pad_token", "x_pad_token"})
    names.add(place, place);
  names.add("x_embedder", "all_x_embedder.2-1");
  names.add("final_layer", "all_final_layer.2-1");
  for (const char* stack : {"context_refiner", "noise_refiner", "layers"}) {
    for (int i = 0;; ++i) {
      const std::string block = formatted("{}.{}", stack, i);
      if (!names.has(block, block)) break;
      addBlock(names, block);
    }
  }
  return names.relabelled(familyName);
}

// Turbo and base have the same shapes.
std::optional<ModelSummary> recognise(const ModelFiles& files) {
  std::optional<ModelSummary> summary = mmdit::summaryOf(files, familyName);
  if (summary) summary->architecture = familyName;
  return summary;
}

// Other families call their layers the same, so the width decides.
std::string loraMadeFor(std::span<const LoraLayer> layers) {
  constexpr std::int64_t width = 3840;
  const auto isInABlock = [](const LoraLayer& layer) {
    return layer.network == 0 && layer.columns == width && layer.place.starts_with("layers_") &&
           hasLayerNamed({&layer, 1}, {"_attention_", "_feed_forward_w"});
  };
  return std::ranges::any_of(layers, isInABlock) ? familyName : "";
}

}  // namespace

Family family() {
  return {.name = familyName,
          .versions = {familyName},
          .holds = holds,
          .relabel = relabel,
          .recognise = recognise,
          .latentFormat = "ae",
          .encoderTypes = {{"lumina2", "Qwen3-4B"}},
          .encoders = {{encoderSlot, EncoderKind::Qwen3}},
          .features = {Feature::StepCache},
          .loras = {.madeFor = loraMadeFor,
                    .inMetadata = {{"zimage", familyName}, {"z-image", familyName}}},
          .importDefaults = ImportDefaults{.nameWords = {"zimage"},
                                           .encoderFiles = {"qwen_3_4b.safetensors"},
                                           .vaeFile = "ae.safetensors",
                                           .isFlow = true,
                                           .isDenoiserOnly = true,
                                           .shiftNode = "ModelSamplingAuraFlow"},
          .modelPatches = {
              {"Z-Image Fun ControlNet", "control_all_x_embedder.", "ZImageFunControlnet"}}};
}

}  // namespace gesso::z_image
