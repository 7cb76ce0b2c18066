#include "engine/models/recognition.h"

#include <algorithm>
#include <array>

#include "engine/core/text.h"
#include "engine/models/families.h"

namespace gesso {

#define GESSO_DECLARE(family)                                     \
  namespace family {                                              \
  std::optional<ModelSummary> recognise(const ModelFiles& files); \
  }
GESSO_FOR_EACH_FAMILY(GESSO_DECLARE)

namespace {

#define GESSO_RECOGNISER(family) std::pair{#family, &family::recognise},
constexpr std::array recognisers{GESSO_FOR_EACH_FAMILY(GESSO_RECOGNISER)};

void addSizes(const ModelFiles& files, ModelSummary& summary) {
  std::map<std::string, std::uint64_t> countByType;
  const auto add = [&](const SafetensorsHeader& header) {
    summary.fileBytes += header.fileBytes;
    for (const auto& [name, entry] : header.tensors) {
      std::uint64_t count = 1;
      for (const std::int64_t size : entry.shape) count *= static_cast<std::uint64_t>(size);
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

ModelSummary recogniseModel(const ModelFiles& files) {
  for (const auto& [family, recognise] : recognisers) {
    if (std::optional<ModelSummary> summary = recognise(files)) {
      summary->family = family;
      addSizes(files, *summary);
      return *summary;
    }
  }
  throw badInput(
      "{} holds no diffusion model that Gesso can run; it may be a LoRA, a VAE or another family. "
      "Choose a Stable Diffusion 1.x, 2.x or XL model.",
      files.path.string());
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
