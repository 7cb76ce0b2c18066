#include "engine/recognition/model_files.h"

#include <algorithm>

#include "engine/core/json.h"
#include "engine/formats/tensors/header_cache.h"
#include "engine/formats/tensors/shards.h"
#include "engine/library/diffusers_folder.h"
#include "engine/library/side_files.h"
#include "engine/recognition/model_config.h"
#include "engine/recognition/naming/causal_vae_names.h"

namespace gesso {
namespace {

namespace fs = std::filesystem;

// A network between the text encoder and the denoiser, which a single file has within the denoiser.
constexpr const char* conditionerFolder = "text_conditioner";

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
  for (const char* suffix : {".fp16.safetensors", ".safetensors.index.fp16.json", ".safetensors",
                             ".safetensors.index.json", ".bf16.safetensors",
                             ".safetensors.index.bf16.json", ".fp16.bin", ".bin"}) {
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
    std::error_code unreadable;
    const bool readsPrompts =
        name.starts_with("text_encoder") ||
        (name == "image_encoder" && !std::filesystem::exists(folder / "text_encoder", unreadable));
    if (name != "unet" && name != "transformer" && name != "vae" && name != conditionerFolder &&
        !readsPrompts)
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

HeaderPtr ModelFiles::part(const std::string& component) const {
  return components.contains(component) ? components.at(component) : checkpoint;
}

std::vector<HeaderPtr> ModelFiles::headers() const {
  std::vector<HeaderPtr> all;
  if (checkpoint) all.push_back(checkpoint);
  for (const auto& [name, header] : components) all.push_back(header);
  return all;
}

std::string denoiserPrefix(const TensorFileHeader& header) {
  for (const char* prefix : {"model.diffusion_model.", "diffusion_model.", "net."}) {
    if (header.hasPrefix(prefix)) return prefix;
  }
  return "";
}

std::optional<std::string> vaePrefix(const TensorFileHeader& header) {
  for (std::string prefix : {"first_stage_model.", "vae.", ""}) {
    if (header.find(prefix + "decoder.conv_in.weight") != nullptr || holdsCausalVae(header, prefix))
      return prefix;
  }
  return std::nullopt;
}

ModelFiles readStoredHeaders(const Path& path) {
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable)) return {.path = path, .checkpoint = headerOf(path)};
  const Path indexPath = pipelineIndexIn(path).value_or(path / "model_index.json");
  const Json index = parseJson(readFile(indexPath, 1 << 20), indexPath.string());
  ModelFiles files{.path = path};
  if (index.contains("_class_name") && index["_class_name"].is_string())
    files.pipeline = index["_class_name"];
  for (const Path& weights : componentWeights(path)) {
    files.components[weights.parent_path().filename().string()] = headerOf(weights);
  }
  const auto conditioner = files.components.extract(conditionerFolder);
  if (conditioner && files.components.contains("transformer")) {
    HeaderPtr& denoiser = files.components.at("transformer");
    TensorFileHeader both = *denoiser;
    appendShards(both, *conditioner.mapped(), std::string(conditionerFolder) + ".");
    denoiser = std::make_shared<const TensorFileHeader>(std::move(both));
  }
  return files;
}

std::vector<Path> filesOfModel(const Path& path, bool withConfigs) {
  const bool isFolder = fs::is_directory(path);
  std::vector<Path> files;
  for (const Path& weights : isFolder ? componentWeights(path) : std::vector{path}) {
    files.push_back(weights);
    if (isShardIndex(weights)) std::ranges::copy(shardsOf(weights), std::back_inserter(files));
  }
  if (!withConfigs) return files;
  if (!isFolder) {
    const SideFiles beside = readSideFiles(path);
    for (const Path& file : {beside.config.path, beside.tags.path}) {
      if (!file.empty()) files.push_back(file);
    }
    if (ModelConfig::hasOwnFolder({.path = path}))
      files.push_back(path.parent_path() / "config.json");
    return files;
  }
  for (const Path& component : entriesOf(path)) {
    for (const Path& file : entriesOf(component)) {
      if (file.extension() == ".json" && fs::exists(file)) files.push_back(file);
    }
  }
  return files;
}

}  // namespace gesso
