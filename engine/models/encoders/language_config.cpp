#include "engine/models/encoders/language_config.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/models/layers/rotation.h"
#include "engine/recognition/language_models.h"
#include "engine/recognition/model_config.h"

namespace gesso {
namespace {

// transformers' names for llama.cpp's settings, which start with the architecture's name.
ModelConfig ggufSettings(const TensorFileHeader& header, const std::string& architecture) {
  return ModelConfig::fromMetadata(header).renamed(
      architecture + ".",
      {{"attention.head_count", "num_attention_heads"},
       {"attention.key_length", "head_dim"},
       {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
       {"rope.freq_base", "rope_theta"},
       {"rope.scaling.type", "rope_type"},
       {"rope.scaling.factor", "factor"},
       {"rope.scaling.original_context_length", "original_max_position_embeddings"}});
}

double requiredSetting(const ModelConfig& settings, const char* key) {
  if (!settings.has(key)) throw settings.unusable(key, "a positive number");
  return settings.positiveReal(key, 0);
}

// Llama 3.1 slows its longest waves, for long texts. Only a config says so, and ComfyUI reads none.
void scaleAsLlama3(const ModelConfig& settings, std::vector<double>& frequencies) {
  const double factor = requiredSetting(settings, "factor");
  const double length = requiredSetting(settings, "original_max_position_embeddings");
  const double low = requiredSetting(settings, "low_freq_factor");
  const double high = requiredSetting(settings, "high_freq_factor");
  if (high <= low) throw settings.unusable("high_freq_factor", "more than `low_freq_factor`");
  for (double& frequency : frequencies) {
    const double turns = length * frequency / (2 * std::numbers::pi);
    frequency *= std::lerp(1 / factor, 1.0, std::clamp((turns - low) / (high - low), 0.0, 1.0));
  }
}

// Peng et al., 2023.
void scaleAsYarn(const ModelConfig& settings, double base, LanguageConfig& config) {
  if (settings.has("mscale_all_dim")) throw settings.unusable("mscale_all_dim", "none");
  settings.oneOf("truncate", {"true"});
  const double factor = requiredSetting(settings, "factor");
  const double length = requiredSetting(settings, "original_max_position_embeddings");
  const auto width = static_cast<double>(config.headWidth);
  const auto pairThatTurns = [&](double times) {
    return width * std::log(length / (times * 2 * std::numbers::pi)) / (2 * std::log(base));
  };
  const double first =
      std::max(std::floor(pairThatTurns(settings.positiveReal("beta_fast", 32))), 0.0);
  const double last =
      std::min(std::ceil(pairThatTurns(settings.positiveReal("beta_slow", 1))), width - 1);
  for (std::size_t pair = 0; pair < config.frequencies.size(); ++pair) {
    const double slowed = (static_cast<double>(pair) - first) / std::max(last - first, 0.001);
    config.frequencies[pair] *= std::lerp(1.0, 1 / factor, std::clamp(slowed, 0.0, 1.0));
  }
  // It acts on both the queries and the keys.
  const double gain =
      settings.positiveReal("attention_factor", 1 + 0.1 * std::log(std::max(factor, 1.0)));
  config.attentionScale = gain * gain / std::sqrt(width);
}

void setRotation(const ModelConfig& settings, double usualBase, LanguageConfig& config) {
  const bool isPartial = config.variant == LanguageVariant::Qwen35;
  if (!isPartial) settings.oneOf("partial_rotary_factor", {"1"});
  const double share = settings.positiveReal("partial_rotary_factor", isPartial ? 0.25 : 1);
  const auto turning =
      static_cast<std::int64_t>(static_cast<double>(config.headWidth) * std::min(share, 2.0));
  if (turning < 2 || turning > config.headWidth)
    throw settings.unusable("partial_rotary_factor", "a share of a head that holds a pair");
  const double base = settings.positiveReal("rope_theta", usualBase);
  if (base <= 1) throw settings.unusable("rope_theta", "more than 1");
  config.frequencies = rotaryFrequencies(turning, base);
  const std::string scaling =
      settings.oneOf(settings.has("rope_type") ? "rope_type" : "type",
                     {"default", "none", "mrope", "linear", "llama3", "yarn"});
  if (scaling == "yarn" && isPartial) throw settings.unusable("rope_type", "default");
  if (scaling == "llama3") scaleAsLlama3(settings, config.frequencies);
  if (scaling == "yarn") scaleAsYarn(settings, base, config);
  if (scaling != "linear") return;
  for (double& frequency : config.frequencies) frequency /= requiredSetting(settings, "factor");
}

// Qwen2.5-VL gives each axis a run of pairs. Its successors deal them out in turn, so that each
// axis has short and long waves.
void setRotaryAxes(const ModelConfig& settings, LanguageConfig& config) {
  const std::int64_t pairs = std::ssize(config.frequencies);
  const bool isInterleaved = config.variant != LanguageVariant::Qwen2;
  std::vector<std::int64_t> sections = settings.counts("mrope_section");
  if (sections.empty()) {
    // As shares of 64 pairs. Time has the rest.
    const std::int64_t columns = isInterleaved ? 20 : 24;
    const std::int64_t rows = config.variant == LanguageVariant::Qwen35 ? 22 : columns;
    sections = {pairs - pairs * rows / 64 - pairs * columns / 64, pairs * rows / 64,
                pairs * columns / 64};
  }
  if (sections.size() != 3 || (!isInterleaved && sections[0] + sections[1] + sections[2] != pairs))
    throw settings.unusable("mrope_section", formatted("three numbers that add up to {}", pairs));
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    if (isInterleaved) {
      config.axes[pair] = pair / 3 < sections[pair % 3] ? pair % 3 : 0;
    } else {
      config.axes[pair] = pair < sections[0] ? 0 : pair < sections[0] + sections[1] ? 1 : 2;
    }
  }
}

std::int64_t headWidthOf(const WeightSource& source, const ModelConfig& settings) {
  std::int64_t first = 0;
  while ((source / "layers" / first).has("linear_attn")) ++first;
  const WeightSource attention = source / "layers" / first / "self_attn";
  if (attention.has("q_norm")) return attention.size("q_norm.weight", 0);
  const std::int64_t heads = settings.count("num_attention_heads", 0);
  const std::int64_t width =
      settings.count("head_dim", heads > 0 ? attention.size("q_proj.weight", 0) / heads : 128);
  if (width < 2) throw settings.unusable("num_attention_heads", "a number that divides its width");
  return width;
}

LanguageVariant variantOf(const WeightSource& source) {
  const std::optional<StoredLanguageModel> stored = findLanguageModel(source.file().header());
  if (!stored) throw source.error("it is not Llama, Qwen2, Qwen3, Qwen3.5 or Mistral");
  if (stored->kind == EncoderKind::Llama) return LanguageVariant::Llama;
  if (stored->kind == EncoderKind::Mistral) return LanguageVariant::Mistral;
  if (stored->kind == EncoderKind::Qwen2) return LanguageVariant::Qwen2;
  if (stored->kind == EncoderKind::Qwen35) return LanguageVariant::Qwen35;
  return stored->kind == EncoderKind::Qwen3 ? LanguageVariant::Qwen3 : LanguageVariant::Qwen3Vl;
}

double usualRopeBase(LanguageVariant variant, std::int64_t width) {
  constexpr std::int64_t mistralSmallWidth = 5120;
  if (variant == LanguageVariant::Llama) return 5e5;
  if (variant == LanguageVariant::Qwen3Vl) return 5e6;
  if (variant == LanguageVariant::Qwen35) return 1e7;
  return variant == LanguageVariant::Mistral && width == mistralSmallWidth ? 1e9 : 1e6;
}

}  // namespace

LanguageConfig LanguageConfig::of(const WeightSource& source) {
  using enum LanguageVariant;
  const TensorFileHeader& header = source.file().header();
  const LanguageVariant variant = variantOf(source);
  const auto gguf = header.metadata.find("general.architecture");
  const std::string architecture = gguf != header.metadata.end() ? gguf->second : "";
  // transformers 4 has the rotary embedding's settings in one section, and 5 in another.
  const ModelConfig settings = architecture.empty() ? ModelConfig::ofNetwork(header)
                                                          .withSection("text_config")
                                                          .withSection("rope_scaling")
                                                          .withSection("rope_parameters")
                                                    : ggufSettings(header, architecture);
  const std::string type = settings.oneOf(
      "model_type", {"llama", "mistral", "qwen2", "qwen2_5_vl", "qwen2_5_vl_text", "qwen3",
                     "qwen3_vl", "qwen3_vl_text", "qwen3_5", "qwen3_5_text"});
  settings.oneOf("hidden_act", {"silu"});
  settings.oneOf("use_sliding_window", {"false"});

  // Every published model of these kinds with 7 billion parameters or more has a head of its own.
  constexpr std::int64_t narrowestUntied = 3584;
  const std::int64_t width = source.size("embed_tokens.weight", 1);
  const bool isQwen = variant != Llama && variant != Mistral;
  LanguageConfig config{
      .variant = variant,
      .headWidth = headWidthOf(source, settings),
      .epsilon = settings.positiveReal("rms_norm_eps", isQwen ? 1e-6 : 1e-5),
      .pairsNeighbours = architecture == "llama" || architecture == "mistral3",
      .window = type == "mistral" ? settings.count("sliding_window", 0) : 0,
      .linearKeyWidth = settings.count("linear_key_head_dim", 0),
      .tiesHead = settings.has("tie_word_embeddings")
                      ? settings.oneOf("tie_word_embeddings", {"true", "false"}) == "true"
                      : width < narrowestUntied};
  setRotation(settings, usualRopeBase(variant, width), config);
  config.axes.resize(config.frequencies.size());
  if (isQwen && variant != Qwen3) setRotaryAxes(settings, config);
  return config;
}

}  // namespace gesso
