#include "ui/services/model_library.h"

#include <algorithm>

#include "engine/core/locations.h"
#include "engine/library/settings.h"

namespace gesso::ui {

ModelLibrary::ModelLibrary(std::vector<Path> chosenFolders, const NodeCatalogue& nodes)
    : chosenFolders_(std::move(chosenFolders)) {
  try {
    folders_ = ModelFolders::standard(chosenFolders_);
  } catch (const Error& error) {
    faults_ << error.what();
    std::vector<Path> roots = chosenFolders_;
    roots.insert(roots.end(), {dataFolder() / "models", resourceFolder() / "models"});
    folders_ = ModelFolders(std::move(roots));
  }
  try {
    downloads_ = ModelCatalogue::builtin();
  } catch (const Error& error) {
    faults_ << error.what();
  }
  for (const NodeSpec& spec : nodes.specs()) {
    for (const InputSpec& input : spec.inputs) {
      if (input.kind == InputKind::ModelName) names_.try_emplace(input.modelFolder);
    }
  }
  rescan();
}

void ModelLibrary::rescan() {
  background_.run(
      [folders = folders_, kinds = names_] {
        Names found;
        for (const auto& [kind, known] : kinds) found[kind] = folders.list(kind).names;
        return found;
      },
      [this](const Names& found) {
        names_ = found;
        emit scanned();
      });
}

void ModelLibrary::addFolder(const Path& picked) {
  const Path folder = modelsFolderAt(picked);
  std::vector<Path> saved = savedModelFolders();
  if (std::ranges::find(saved, folder) == saved.end()) saved.push_back(folder);
  saveModelFolders(saved);
  folders_ = ModelFolders::standard(chosenFolders_);
  rescan();
}

Path ModelLibrary::modelsFolderAt(const Path& picked) const {
  if (names_.contains(picked.filename().string())) return picked.parent_path();
  for (const Path& candidate : {picked, picked / "models"}) {
    for (const auto& [kind, known] : names_) {
      std::error_code unreadable;
      if (std::filesystem::is_directory(candidate / kind, unreadable)) return candidate;
    }
  }
  throw badInput(
      "{} has no checkpoints or diffusers folder in it. Choose a folder laid out like ComfyUI's "
      "models folder.",
      picked.string());
}

}  // namespace gesso::ui
