#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/library/extra_model_paths.h"

namespace gesso {

// Where one root keeps each kind of model, as the disk is now. A root is a models folder, the
// folder of a ComfyUI, A1111 or Forge that holds one, or an extra_model_paths.yaml.
class FolderLayout {
 public:
  explicit FolderLayout(const Path& root);

  // Whether it has a folder of checkpoints or diffusers models, or an extra_model_paths.yaml.
  bool isRecognised() const { return isRecognised_; }
  bool isA1111() const;
  // The folder that holds `checkpoints` or `Stable-diffusion`. Empty if the root is a file.
  const Path& modelsFolder() const { return modelsFolder_; }
  // Empty if there is none.
  const Path& extraPathsFile() const { return extraPathsFile_; }
  // Why that file could not be read, or empty.
  const std::string& fault() const { return fault_; }

  // In the order of search. They need not exist.
  std::vector<Path> foldersOf(std::string_view kind) const;
  // One for each folder of this kind that extra_model_paths.yaml names and that is not there.
  std::vector<std::string> warningsAbout(std::string_view kind) const;

 private:
  Path modelsFolder_;
  Path programFolder_;
  Path extraPathsFile_;
  std::vector<ExtraModelPath> extraPaths_;
  std::string fault_;
  bool isRecognised_ = false;
};

// Absolute, and spelt in one way.
Path normalFolder(const Path& path);

}  // namespace gesso
