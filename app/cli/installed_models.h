#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/library/model_folders.h"
#include "engine/models/recognition.h"

namespace gesso::cli {

struct InstalledModel {
  std::string kind;
  std::string name;
  Path path;
  std::optional<ModelSummary> summary;
  std::string fault;  // Why there is no summary.
};

struct Inventory {
  std::vector<InstalledModel> models;
  std::vector<std::string> warnings;
};

// Every model in the folders, known by its headers.
Inventory takeInventory(const ModelFolders& folders);

// A model by the name that a loader or the catalogue gives it. Throws an Error if it is not there.
InstalledModel requireModel(const ModelFolders& folders, const std::string& name);

}  // namespace gesso::cli
