#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/library/catalogue.h"

// A ComfyUI workflow may say where each of its model files is published. A stranger chose those
// addresses, so they are followed only to safetensors and GGUF files on Hugging Face.
namespace gesso {

struct LinkedModel {
  std::string kind;  // Its folder in a models folder.
  std::string name;  // What a loader node names.
  std::string address;
  std::optional<CatalogueModel> download;  // Nothing for an address that Gesso does not follow.
};

// The first for each kind and name, in the graph and then in its subgraphs.
std::vector<LinkedModel> linkedModelsOf(const Graph& graph);

// `catalogue`, then the downloads of the graph's other models.
ModelCatalogue withLinkedModels(const ModelCatalogue& catalogue, const Graph& graph);

}  // namespace gesso
