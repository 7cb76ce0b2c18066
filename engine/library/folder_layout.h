#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/library/other_tools/extra_model_paths.h"
#include "engine/library/other_tools/invoke_models.h"

namespace gesso {

// ComfyUI's names for the folders that hold weights. Gesso runs nothing from the last, and lists
// it so that its files are refused by name.
inline constexpr std::array modelKinds{"checkpoints",   "diffusers",      "diffusion_models",
                                       "loras",         "embeddings",     "vae",
                                       "vae_approx",    "text_encoders",  "controlnet",
                                       "clip_vision",   "upscale_models", "style_models",
                                       "model_patches", "ipadapter"};

// For messages.
inline constexpr const char* knownLaunchers =
    "ComfyUI, A1111, Forge, SD.Next, SwarmUI, Fooocus, InvokeAI or Stability Matrix";

// Where one root keeps each kind of model, as the disk is now. A root is a models folder, the
// folder of a launcher that holds one, or an extra_model_paths.yaml.
class FolderLayout {
 public:
  explicit FolderLayout(const Path& root);

  // Whether it has a folder that some launcher keeps models in, or a list of such folders.
  bool isRecognised() const { return isRecognised_; }
  // The launcher whose own names its folders have: "SwarmUI". Empty if they have ComfyUI's.
  std::string launcher() const;
  // The folder that holds `checkpoints` or its like. Empty if the root is a file.
  const Path& modelsFolder() const { return modelsFolder_; }
  // Empty if there is none.
  const Path& extraPathsFile() const { return extraPathsFile_; }
  // Why that file could not be read, or empty.
  const std::string& fault() const { return fault_; }

  // In the order of search. They need not exist.
  std::vector<Path> foldersOf(std::string_view kind) const;
  // Those that InvokeAI's database lists, wherever they lie. Throws an Error if it is unreadable.
  std::vector<InvokeModel> registeredModelsOf(std::string_view kind) const;
  // One for each folder of this kind that extra_model_paths.yaml names and that is not there, and
  // one for SwarmUI's settings if they cannot be read.
  std::vector<std::string> warningsAbout(std::string_view kind) const;

 private:
  Path modelsFolder_;
  std::vector<std::string> subfolders_;  // Of the models folder, as the disk spells them.
  Path programFolder_;
  Path extraPathsFile_;
  std::vector<ExtraModelPath> extraPaths_;
  std::string fault_;
  bool isRecognised_ = false;
};

// Absolute, and spelt in one way.
Path normalFolder(const Path& path);

}  // namespace gesso
