#pragma once

#include <span>

#include "engine/models/encoders/language_cache.h"
#include "engine/models/encoders/language_config.h"
#include "engine/models/encoders/language_input.h"
#include "engine/models/layers/feed_forward.h"

namespace gesso {

class LanguageBlock;
class LanguageNorm;

// Which hidden states go through the model's last norm.
enum class FinalNorm : std::uint8_t {
  None,
  Last,  // Only the state after the last layer, as in transformers' `hidden_states`.
  All,
};

// A decoder of Llama's kind (Touvron et al., 2023): Llama, Mistral, Qwen2, Qwen3, the text layers
// of Qwen's vision-language models, or Qwen3.5.
class LanguageModel {
 public:
  static constexpr Precision precision = Precision::Full;

  // `source` has `embed_tokens` and `layers`. Any `lm_head` is beside them, or further up.
  explicit LanguageModel(const WeightSource& source);

  const LanguageConfig& config() const { return config_; }
  std::int64_t width() const { return width_; }
  std::int64_t depth() const { return std::ssize(blocks_); }
  std::int64_t vocabularySize() const { return tokens_.front()->shape.front(); }

  // [rows, states, length, width] on the host. States are numbered as in transformers: 0 is the
  // tokens' own vectors, n follows the nth layer, and −1 is the last. No later layer is run or
  // read.
  Tensor encode(RunContext& run, const LanguageInput& input, std::span<const std::int64_t> states,
                FinalNorm norm) const;
  Tensor encode(RunContext& run, const TokenRows& rows, std::span<const std::int64_t> states,
                FinalNorm norm, const WeightGroup& embeddings = {}) const {
    return encode(run, LanguageInput{rows, embeddings}, states, norm);
  }

  // With room for so many tokens. Throws an Error if the file lacks a part that writing needs.
  LanguageCache newCache(RunContext& run, std::int64_t capacity) const;
  // Reads one row of tokens into the cache, after those that it has. Gives each token's logit for
  // coming next: [vocabulary] on the host.
  Tensor nextLogits(RunContext& run, const LanguageInput& input, LanguageCache& cache) const;

 private:
  std::vector<std::int64_t> layerCounts(std::span<const std::int64_t> states) const;
  Tensor vectorsOf(RunContext& run, const LanguageInput& input) const;
  ops::Rotation rotationFor(RunContext& run, const LanguageInput& input,
                            std::int64_t firstPosition) const;
  Tensor normed(RunContext& run, const Tensor& x) const;

  Path file_;
  LanguageConfig config_;
  std::int64_t width_;
  WeightGroup tokens_;
  std::vector<std::shared_ptr<const LanguageBlock>> blocks_;
  // A file that is cut short lacks these two.
  std::shared_ptr<const Standalone<LanguageNorm>> finalNorm_;
  WeightGroup head_;
};

}  // namespace gesso
