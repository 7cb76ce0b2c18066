#pragma once

#include <optional>
#include <vector>

#include "engine/weights/weight_source.h"

namespace gesso {

// The kinds of decoder that differ in their layers or their usual settings.
enum class LanguageVariant : std::uint8_t { Llama, Mistral, Qwen2, Qwen3, Qwen3Vl, Qwen35 };

// What a language model's shapes do not tell. Each setting comes from its config.json, or else its
// GGUF metadata, or else is that of the model that ComfyUI takes such shapes for.
struct LanguageConfig {
  // Throws an Error that names a setting which Gesso cannot follow.
  static LanguageConfig of(const WeightSource& source);

  LanguageVariant variant = LanguageVariant::Llama;
  std::int64_t headWidth = 0;
  double epsilon = 0;
  // Of the rotary embedding, for each pair of a head's numbers that it turns: its frequency, and
  // which of a TokenPosition's axes it goes by.
  std::vector<double> frequencies;
  std::vector<std::size_t> axes;
  bool pairsNeighbours = false;          // llama.cpp reorders the rows of Llama's heads for that.
  std::optional<double> attentionScale;  // If it is not 1 / √headWidth.
  std::int64_t window = 0;               // If not 0, a token sees only so many, itself included.
  std::int64_t linearKeyWidth =
      0;                  // Of linear attention's heads. If 0, it is that of their values.
  bool tiesHead = false;  // Whether the table of tokens serves as the head too.
};

}  // namespace gesso
