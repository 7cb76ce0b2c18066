#include "engine/models/editing/stored_settings.h"

#include <algorithm>

#include "engine/library/diffusers_folder.h"
#include "engine/recognition/model_config.h"

namespace gesso {
namespace {

const TensorFileHeader& headerOf(const NamedNetwork& network) {
  return *network.tensors.front().header;
}

}  // namespace

std::optional<ModelConfig> folderConfigOf(const NamedNetwork& network) {
  const Path component = headerOf(network).path.parent_path();
  if (!pipelineIndexIn(component.parent_path())) return std::nullopt;
  return ModelConfig::fromFile(component / "config.json", false);
}

Error cannotHold(const NamedNetwork& network, std::string_view setting) {
  return badInput(
      "Cannot save {} in a single file, which has no place for its unusual `{}`. Keep using the "
      "diffusers folder.",
      headerOf(network).path.string(), setting);
}

void requireUsualNorms(const NamedNetwork& network) {
  const std::optional<ModelConfig> config = folderConfigOf(network);
  if (!config) return;
  if (config->count("norm_num_groups", 32) != 32) throw cannotHold(network, "norm_num_groups");
  for (const char* key : {"norm_eps", "layer_norm_eps"}) {
    if (config->positiveReal(key, 1e-5) != 1e-5) throw cannotHold(network, key);
  }
}

std::map<std::string, std::string> textMetadata(std::span<const NamedNetwork> encoders) {
  constexpr const char* key = "gesso.clip_heads";
  std::vector<std::int64_t> heads;
  bool allUsual = true;
  for (const NamedNetwork& encoder : encoders) {
    requireUsualNorms(encoder);
    const std::int64_t usual = encoder.promptWidth / usualHeadWidth;
    const std::optional<ModelConfig> config = folderConfigOf(encoder);
    heads.push_back(config ? config->count("num_attention_heads", 8)
                           : ModelConfig::fromMetadata(headerOf(encoder)).count(key, usual));
    allUsual = allUsual && heads.back() == usual;
  }
  if (allUsual) return {};
  if (heads.front() != heads.back()) throw cannotHold(encoders.back(), "num_attention_heads");
  return {{key, std::to_string(heads.front())}};
}

std::map<std::string, std::string> headMetadata(const TensorFileHeader& header) {
  const ModelConfig config = ModelConfig::ofNetwork(header);
  if (!config.has("attention_head_dim")) return {};
  return {{"gesso.attention_head_dim", std::to_string(config.count("attention_head_dim", 0))}};
}

}  // namespace gesso
