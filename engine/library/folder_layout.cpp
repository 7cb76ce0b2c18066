#include "engine/library/folder_layout.h"

#include <algorithm>
#include <array>

#include "engine/core/text.h"
#include "engine/library/folder_scan.h"

namespace gesso {
namespace {

namespace fs = std::filesystem;

constexpr const char* a1111Checkpoints = "Stable-diffusion";
constexpr std::array telltaleFolders{"checkpoints", "diffusers", a1111Checkpoints};

struct OtherName {
  std::string_view kind;
  std::string_view folder;
};

// ComfyUI's older names, then A1111's and Forge's.
constexpr auto otherNames = std::to_array<OtherName>({{"diffusion_models", "unet"},
                                                      {"text_encoders", "clip"},
                                                      {"controlnet", "t2i_adapter"},
                                                      {"checkpoints", a1111Checkpoints},
                                                      {"vae", "VAE"},
                                                      {"loras", "Lora"},
                                                      {"loras", "LyCORIS"},
                                                      {"text_encoders", "text_encoder"},
                                                      {"controlnet", "ControlNet"},
                                                      {"upscale_models", "ESRGAN"},
                                                      {"upscale_models", "RealESRGAN"},
                                                      {"upscale_models", "SwinIR"}});

bool isNameFor(std::string_view kind, std::string_view name) {
  return name == kind || std::ranges::any_of(otherNames, [&](const OtherName& other) {
           return other.kind == kind && other.folder == name;
         });
}

bool isFolder(const Path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

std::optional<Path> modelsFolderAt(const Path& root) {
  for (const Path& candidate : {root, root / "models"}) {
    for (const char* telltale : telltaleFolders) {
      if (isFolder(candidate / telltale)) return candidate;
    }
  }
  if (isFolder(root) &&
      std::ranges::find(telltaleFolders, root.filename().string()) != telltaleFolders.end()) {
    return root.parent_path();
  }
  return std::nullopt;
}

}  // namespace

FolderLayout::FolderLayout(const Path& root) {
  if (isFile(root)) {
    const std::string extension = lowerAscii(root.extension().string());
    if (extension == ".yaml" || extension == ".yml") extraPathsFile_ = root;
  } else {
    const std::optional<Path> found = modelsFolderAt(root);
    isRecognised_ = found.has_value();
    modelsFolder_ = found.value_or(root);
    programFolder_ =
        modelsFolder_.filename() == "models" ? modelsFolder_.parent_path() : modelsFolder_;
    for (const Path& folder : {programFolder_, modelsFolder_}) {
      const Path file = folder / "extra_model_paths.yaml";
      if (extraPathsFile_.empty() && isFile(file)) extraPathsFile_ = file;
    }
  }
  if (extraPathsFile_.empty()) return;
  isRecognised_ = true;
  try {
    extraPaths_ = readExtraModelPaths(extraPathsFile_);
  } catch (const Error& error) {
    fault_ = error.what();
  }
}

bool FolderLayout::isA1111() const {
  return !modelsFolder_.empty() && isFolder(modelsFolder_ / a1111Checkpoints) &&
         !isFolder(modelsFolder_ / "checkpoints");
}

std::vector<Path> FolderLayout::foldersOf(std::string_view kind) const {
  std::vector<Path> folders;
  if (!modelsFolder_.empty()) {
    folders.push_back(modelsFolder_ / kind);
    for (const OtherName& other : otherNames) {
      if (other.kind == kind) folders.push_back(modelsFolder_ / other.folder);
    }
    // A1111 keeps these beside its models folder.
    if (kind == "embeddings") folders.push_back(programFolder_ / kind);
  }
  for (const ExtraModelPath& extra : extraPaths_) {
    if (isNameFor(kind, extra.kind))
      folders.insert(extra.isDefault ? folders.begin() : folders.end(), extra.folder);
  }
  // Where ComfyUI saves the models that it has merged.
  if (!programFolder_.empty()) folders.push_back(programFolder_ / "output" / kind);
  return folders;
}

std::vector<std::string> FolderLayout::warningsAbout(std::string_view kind) const {
  std::vector<std::string> warnings;
  for (const ExtraModelPath& extra : extraPaths_) {
    if (!isNameFor(kind, extra.kind) || isFolder(extra.folder)) continue;
    warnings.push_back(formatted("{} is not there. Connect its disk, or correct {}.",
                                 extra.folder.string(), extraPathsFile_.string()));
  }
  return warnings;
}

Path normalFolder(const Path& path) {
  const Path normal = fs::absolute(path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

}  // namespace gesso
