#include "app/cli/installed_models.h"

#include <array>

#include "engine/check/file_kinds.h"
#include "engine/core/text.h"
#include "engine/library/catalogue.h"

namespace gesso::cli {
namespace {

constexpr std::array kinds{"checkpoints", "diffusers",   "diffusion_models", "loras",
                           "embeddings",  "vae",         "vae_approx",       "text_encoders",
                           "controlnet",  "clip_vision", "upscale_models",   "style_models"};

bool isWholeModel(std::string_view kind) {
  return kind == "checkpoints" || kind == "diffusers" || kind == "diffusion_models";
}

std::optional<InstalledModel> lookUp(const ModelFolders& folders, const std::string& kind,
                                     const std::string& name) {
  const std::optional<Path> path = folders.find(kind, name);
  if (!path) return std::nullopt;
  InstalledModel model{.kind = kind, .name = name, .path = *path};
  if (!isWholeModel(kind)) {
    const ModelFacts facts = readModelFacts(*path, kind);
    model.fault = facts.fault;
    if (facts.fault.empty()) model.facts = facts;
    return model;
  }
  try {
    const ModelFiles files = readModelFiles(*path);
    if (files.checkpoint) requireKind(*files.checkpoint, kind);
    model.summary = recogniseModel(files);
  } catch (const Error& error) {
    model.fault = error.what();
  }
  return model;
}

}  // namespace

Inventory takeInventory(const ModelFolders& folders) {
  Inventory inventory;
  for (const char* kind : kinds) {
    const ModelListing listing = folders.list(kind);
    inventory.warnings.insert(inventory.warnings.end(), listing.warnings.begin(),
                              listing.warnings.end());
    for (const std::string& name : listing.names) {
      if (auto model = lookUp(folders, kind, name)) inventory.models.push_back(std::move(*model));
    }
  }
  return inventory;
}

InstalledModel modelAt(const Path& path) {
  const ModelFiles files = readModelFiles(path);
  InstalledModel model{.kind = files.checkpoint ? folderFor(*files.checkpoint) : "diffusers",
                       .name = std::filesystem::canonical(path).filename().string(),
                       .path = path};
  if (isWholeModel(model.kind)) {
    model.summary = recogniseModel(files);
  } else {
    model.facts = readModelFacts(path, model.kind);
  }
  return model;
}

InstalledModel requireModel(const ModelFolders& folders, const std::string& name) {
  for (const std::string& spelling : {name, name + ".safetensors"}) {
    for (const char* kind : kinds) {
      if (auto model = lookUp(folders, kind, spelling)) return *model;
    }
  }
  const ModelCatalogue catalogue = ModelCatalogue::builtin();
  if (const CatalogueModel* offer = catalogue.find(name)) {
    if (auto model = lookUp(folders, offer->kind, offer->modelName)) return *model;
    throw badInput(
        "The model {} is not downloaded yet ({}, {}). Get it with `gesso models get {}`.",
        inQuotes(name), formatBytes(offer->bytes()), offer->licence, offer->name);
  }
  std::vector<std::string> names;
  for (const char* kind : kinds) {
    for (std::string& listed : folders.list(kind).names) names.push_back(std::move(listed));
  }
  throw badInput(
      "There is no model {}.{} `gesso models list` shows yours, and --models DIR adds a folder.",
      inQuotes(name), didYouMean(name, names));
}

}  // namespace gesso::cli
