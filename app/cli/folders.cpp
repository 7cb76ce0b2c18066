#include "app/cli/folders.h"

#include "app/cli/report.h"
#include "engine/library/diffusers_folder.h"
#include "engine/library/folder_layout.h"
#include "engine/os/file_system.h"

namespace gesso::cli {
namespace {

namespace fs = std::filesystem;

bool holdsLooseModels(const Path& folder) {
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == ".safetensors") return true;
  }
  return pipelineIndexIn(folder).has_value();
}

}  // namespace

ModelFolders modelFoldersOf(const Options& options, Report& report) {
  const bool mayCreate = options.download || options.command == Command::GetModels;
  for (const Path& folder : options.modelFolders) {
    std::error_code unreadable;
    if (!fs::exists(folder, unreadable)) {
      if (mayCreate) continue;
      report.warn(
          formatted("The models folder {} does not exist. Check the path.", folder.string()));
    } else if (!FolderLayout(normalFolder(folder)).isRecognised() &&
               (!fs::is_directory(folder, unreadable) || holdsLooseModels(folder))) {
      report.warn(formatted(
          "{} is not a models folder. Give --models one that holds checkpoints/ or diffusers/, the "
          "folder of {}, or an extra_model_paths.yaml.",
          folder.string(), knownLaunchers));
    } else if (!mayCreate && ModelFolders({normalFolder(folder)}).isEmpty()) {
      report.warn(formatted(
          "{} holds no models. Gesso looks in checkpoints/, loras/ and the like, and in the "
          "folders of {}.",
          folder.string(), knownLaunchers));
    }
  }
  ModelFolders folders = ModelFolders::standard(options.modelFolders);
  for (const Path& root : folders.roots()) {
    if (const FolderLayout layout(root); !layout.fault().empty()) report.warn(layout.fault());
  }
  return folders;
}

void saveResult(const Path& path, std::string_view bytes, bool mayReplace) {
  std::error_code unreadable;
  if (!path.has_filename() || fs::is_directory(path, unreadable))
    throw badInput("{} is a folder. Name the file to write.", path.string());
  if (mayReplace) return writeFileAtomically(path, bytes);
  const auto onlyName = [&](int attempt) {
    if (attempt == 0) return path.filename().string();
    throw badInput("{} exists. Name another file, or add --force to replace it.", path.string());
  };
  writeNewFile(path.parent_path(), onlyName, bytes);
}

std::optional<std::string> whyUnwritable(const Path& folder) {
  const Path existing = nearestExisting(folder);
  std::error_code unreadable;
  if (!fs::is_directory(existing, unreadable)) return existing.string() + " is a file";
  if (const std::error_code refusal = writeAccessError(existing)) return refusal.message();
  return std::nullopt;
}

}  // namespace gesso::cli
