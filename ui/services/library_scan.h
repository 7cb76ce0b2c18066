#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/check/model_index.h"
#include "engine/library/catalogue.h"
#include "engine/library/model_folders.h"

namespace gesso::ui {

struct LibraryModel {
  std::string kind;
  std::string name;
  Path path;
  std::optional<ModelFacts> facts;  // Nothing until it is indexed.
};

struct LibraryFolder {
  Path root;
  bool exists = false;
  bool isEmpty = false;
  std::string launcher;
  bool takesDownloads = false;
  Path extraPathsFile;
  std::string fault;
};

// What was on the disk at one time.
struct LibraryScan {
  std::vector<LibraryModel> models;  // By kind, then by name.
  std::vector<LibraryFolder> folders;
  std::vector<std::string> warnings;
  // Of each catalogue model that is not installed, the bytes that have arrived.
  std::map<std::string, std::uint64_t> keptBytes;
};

// Opens no model: each has facts only if the index knows them.
LibraryScan scanLibrary(const ModelFolders& folders, const std::vector<std::string>& kinds,
                        const ModelCatalogue& catalogue, ModelIndex& index);

}  // namespace gesso::ui
