#include "engine/models/model_files.h"

#include <algorithm>

#include "engine/core/json.h"
#include "engine/formats/header_cache.h"

namespace gesso {
namespace {

namespace fs = std::filesystem;

std::vector<Path> entriesOf(const Path& folder) {
  std::vector<Path> entries;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable))
    entries.push_back(entry.path());
  std::ranges::sort(entries);
  return entries;
}

// In ComfyUI's order of preference.
std::optional<Path> weightsIn(const Path& folder) {
  for (const char* suffix :
       {".fp16.safetensors", ".safetensors", ".bf16.safetensors", ".fp16.bin", ".bin"}) {
    for (const std::string stem : {"diffusion_pytorch_model", "model", "pytorch_model"}) {
      std::error_code unreadable;
      if (fs::exists(folder / (stem + suffix), unreadable)) return folder / (stem + suffix);
    }
  }
  return std::nullopt;
}

std::vector<Path> componentWeights(const Path& folder) {
  std::vector<Path> files;
  for (const Path& component : entriesOf(folder)) {
    // Others, such as a safety checker, have no part in making a picture.
    const std::string name = component.filename().string();
    if (name != "unet" && name != "vae" && name != "text_encoder" && name != "text_encoder_2")
      continue;
    if (const auto weights = weightsIn(component)) files.push_back(*weights);
  }
  return files;
}

HeaderPtr headerOf(const Path& path) {
  static HeaderCache recent;
  return recent.read(path);
}

}  // namespace

ModelFiles readModelFiles(const Path& path) {
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable)) return {.path = path, .checkpoint = headerOf(path)};
  const Path indexPath = path / "model_index.json";
  const Json index = parseJson(readFile(indexPath, 1 << 20), indexPath.string());
  ModelFiles files{.path = path};
  if (index.contains("_class_name") && index["_class_name"].is_string())
    files.pipeline = index["_class_name"];
  for (const Path& weights : componentWeights(path)) {
    files.components[weights.parent_path().filename().string()] = headerOf(weights);
  }
  return files;
}

std::vector<Path> filesOfModel(const Path& path, bool withConfigs) {
  if (!fs::is_directory(path)) return {path};
  std::vector<Path> files = componentWeights(path);
  if (!withConfigs) return files;
  for (const Path& component : entriesOf(path)) {
    for (const Path& file : entriesOf(component)) {
      if (file.extension() == ".json" && fs::exists(file)) files.push_back(file);
    }
  }
  return files;
}

}  // namespace gesso
