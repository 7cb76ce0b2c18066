#include "app/server/model_routes.h"

#include <set>

#include "engine/core/text.h"
#include "engine/formats/tensors/tensor_file_header.h"

namespace gesso::server {
namespace {

// Clients also ask for ComfyUI's kinds that no node here reads.
std::set<std::string> modelKinds(const NodeCatalogue& catalogue) {
  std::set<std::string> kinds{"audio_encoders",      "background_removal",
                              "classifiers",         "configs",
                              "detection",           "frame_interpolation",
                              "geometry_estimation", "gligen",
                              "hypernetworks",       "latent_upscale_models",
                              "optical_flow",        "photomaker",
                              "style_models",        "vae_approx"};
  for (const NodeSpec& spec : catalogue.specs()) {
    for (const InputSpec& input : spec.inputs) kinds.insert(input.modelFolder);
  }
  kinds.erase("");
  return kinds;
}

}  // namespace

Answer listModels(const NodeCatalogue& catalogue, const ModelFolders& models,
                  const std::string& kind) {
  const std::set<std::string> kinds = modelKinds(catalogue);
  if (kind.empty()) return answerWith(kinds);
  if (kinds.contains(kind)) return answerWith(models.list(kind).names);
  return refusal(404, "not_found",
                 formatted("There is no kind of model {}. /models lists them.", inQuotes(kind)));
}

Answer listEmbeddings(const ModelFolders& models) {
  std::vector<std::string> names = models.list("embeddings").names;
  for (std::string& name : names) name = Path(name).replace_extension();
  return answerWith(names);
}

Answer viewMetadata(const NodeCatalogue& catalogue, const ModelFolders& models,
                    const std::string& kind, const std::string& name) {
  const bool mayBeThere =
      modelKinds(catalogue).contains(kind) && name.ends_with(".safetensors") && confinedPath(name);
  if (const std::optional<Path> file = mayBeThere ? models.find(kind, name) : std::nullopt) {
    const std::map<std::string, std::string> metadata = readTensorFileHeader(*file).metadata;
    if (!metadata.empty()) return answerWith(metadata);
  }
  return refusal(404, "not_found",
                 formatted("There is no safetensors file {} with metadata under {}.",
                           inQuotes(name), inQuotes(kind)));
}

}  // namespace gesso::server
