#include "app/cli/installed_models.h"

#include "engine/check/file_kinds.h"
#include "engine/check/model_support.h"
#include "engine/core/text.h"
#include "engine/family_registry/inspection.h"
#include "engine/library/catalogue.h"
#include "engine/library/folder_layout.h"

namespace gesso::cli {
namespace {

std::optional<InstalledModel> lookUp(const ModelFolders& folders, const std::string& kind,
                                     const std::string& name) {
  const std::optional<Path> path = folders.find(kind, name);
  if (!path) return std::nullopt;
  InstalledModel model{.kind = kind, .name = name, .path = *path};
  if (!holdsDenoisers(kind)) {
    const ModelFacts facts = readModelFacts(*path, kind);
    model.fault = facts.fault;
    if (facts.fault.empty()) model.facts = facts;
    return model;
  }
  try {
    model.summary = requireSupported(readModelFiles(*path), kind);
  } catch (const Error& error) {
    model.fault = error.what();
  }
  return model;
}

}  // namespace

Inventory takeInventory(const ModelFolders& folders) {
  Inventory inventory;
  for (const char* kind : modelKinds) {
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
  if (holdsDenoisers(model.kind)) {
    model.summary = requireSupported(files, model.kind);
  } else {
    model.facts = readModelFacts(path, model.kind);
    if (!model.facts->fault.empty()) throw Error(ErrorKind::BadInput, model.facts->fault);
  }
  return model;
}

InstalledModel requireModel(const ModelFolders& folders, const std::string& name) {
  for (const std::string& spelling : {name, name + ".safetensors"}) {
    for (const char* kind : modelKinds) {
      if (auto model = lookUp(folders, kind, spelling)) return *model;
    }
  }
  const ModelCatalogue catalogue = ModelCatalogue::builtin();
  if (const CatalogueModel* offer = catalogue.find(name)) {
    if (auto model = lookUp(folders, offer->kind, offer->modelName)) return *model;
    throw badInput("The model {} is not downloaded yet ({}). Get it with `gesso models get {}`.",
                   inQuotes(name), offer->terms(), offer->name);
  }
  std::vector<std::string> names;
  for (const char* kind : modelKinds) {
    for (std::string& listed : folders.list(kind).names) names.push_back(std::move(listed));
  }
  throw badInput(
      "There is no model {}.{} `gesso models list` shows yours, and --models DIR adds a folder.",
      inQuotes(name), didYouMean(name, names));
}

}  // namespace gesso::cli
