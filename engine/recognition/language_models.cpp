#include "engine/recognition/language_models.h"

#include <cmath>

namespace gesso {
namespace {

constexpr std::string_view tokenTableName = "embed_tokens.weight";

bool hasSetting(const TensorFileHeader& header, const char* key, std::string_view value) {
  const auto found = header.metadata.find(key);
  return found != header.metadata.end() && found->second == value;
}

// Mistral has Llama's layers. Its recent models are told by the vocabulary that they hold or by its
// size, and as in ComfyUI by their width.
bool isMistral(const TensorFileHeader& header, const TensorEntry& table) {
  return header.find("tekken_model") != nullptr ||
         hasSetting(header, "tokenizer.ggml.pre", "tekken") ||
         (table.shape.size() == 2 && (table.shape[0] == 131072 || table.shape[1] == 5120));
}

// Its text layers have Qwen3's shapes. llama.cpp keeps its vision tower in another file.
bool isQwen3Vl(const TensorFileHeader& header) {
  return visionTowerPrefix(header) || hasSetting(header, "general.architecture", "qwen3vl");
}

const char* seriesOf(EncoderKind kind, const TensorFileHeader& header) {
  switch (kind) {
    case EncoderKind::Qwen2:
      return visionTowerPrefix(header) || hasSetting(header, "general.architecture", "qwen2vl")
                 ? "Qwen2.5-VL"
                 : "Qwen2.5";
    case EncoderKind::Qwen3:
      return "Qwen3";
    case EncoderKind::Qwen3Vl:
      return "Qwen3-VL";
    case EncoderKind::Qwen35:
      return "Qwen3.5";
    default:
      return "Llama";
  }
}

// As its makers round it.
std::string parameterLabel(double count) {
  if (count >= 2.5e9) return formatted("{:.0f}B", count / 1e9);
  if (count >= 4e8) return formatted("{:.1f}B", count / 1e9);
  return formatted("{:.0f}M", std::ceil(count / 1e6));
}

}  // namespace

std::optional<StoredLanguageModel> findLanguageModel(const TensorFileHeader& header) {
  for (const auto& [name, table] : header.tensors) {
    if (!name.ends_with(tokenTableName)) continue;
    const std::string prefix = name.substr(0, name.size() - tokenTableName.size());
    const auto has = [&](const char* part) {
      return header.hasPrefix(prefix + "layers.0." + part);
    };
    if (has("linear_attn.")) return StoredLanguageModel{EncoderKind::Qwen35, prefix};
    if (!has("self_attn.") || has("pre_feedforward_layernorm.") ||
        has("post_feedforward_layernorm."))
      continue;
    if (has("self_attn.q_norm.")) {
      return StoredLanguageModel{isQwen3Vl(header) ? EncoderKind::Qwen3Vl : EncoderKind::Qwen3,
                                 prefix};
    }
    const EncoderKind kind = has("self_attn.k_proj.bias") ? EncoderKind::Qwen2
                             : isMistral(header, table)   ? EncoderKind::Mistral
                                                          : EncoderKind::Llama;
    return StoredLanguageModel{kind, prefix};
  }
  return std::nullopt;
}

std::optional<std::string> visionTowerPrefix(const TensorFileHeader& header) {
  constexpr std::string_view ending = "patch_embed.proj.weight";
  for (const auto& [name, entry] : header.tensors) {
    if (!name.ends_with(ending)) continue;
    std::string prefix = name.substr(0, name.size() - ending.size());
    if (prefix.ends_with("visual.") && header.hasPrefix(prefix + "merger.")) return prefix;
  }
  return std::nullopt;
}

std::string titleOf(const StoredLanguageModel& model, const TensorFileHeader& header) {
  // Its files are often cut short of their last layers, so their size would mislead.
  if (model.kind == EncoderKind::Mistral) return "Mistral";
  double parameters = 0;
  for (const auto& [name, entry] : header.tensors) {
    // Qwen names its later models by a count that includes the layer that predicts tokens.
    const bool isCountedHead =
        name.ends_with("lm_head.weight") &&
        (model.kind == EncoderKind::Qwen35 || model.kind == EncoderKind::Qwen3Vl);
    if (isCountedHead || name.starts_with(model.prefix + "layers.") ||
        name == model.prefix + std::string(tokenTableName))
      parameters += static_cast<double>(entry.elements());
  }
  return formatted("{} {}", seriesOf(model.kind, header), parameterLabel(parameters));
}

}  // namespace gesso
