#pragma once

#include <variant>

#include "engine/models/encoders/delta_net.h"
#include "engine/models/layers/feed_forward.h"
#include "engine/ops/attention.h"

namespace gesso {

// An RmsNorm whose weight may be stored less one, as Qwen3.5's is but in GGUF files.
class LanguageNorm {
 public:
  LanguageNorm(const WeightSource& source, std::int64_t width, const LanguageConfig& config)
      : weight_(source.require("weight", {width})),
        epsilon_(config.epsilon),
        addsOne_(config.variant == LanguageVariant::Qwen35 &&
                 !source.file().header().metadata.contains("general.architecture")) {}

  Tensor forward(const Lease& lease, const Tensor& x) const;

 private:
  Weight weight_;
  double epsilon_;
  bool addsOne_;
};

// Causal attention, in which several neighbouring heads share each key and value.
class LanguageAttention {
 public:
  // Where the tokens that it is given stand.
  struct Context {
    ops::Rotation rotation;
    Tensor paddingBias;                 // If any.
    const LayerCache* cache = nullptr;  // It gets their keys and values, and has those of
    std::int64_t earlierTokens = 0;     // so many before them.
  };

  LanguageAttention(const WeightSource& source, std::int64_t width, const LanguageConfig& config);

  LayerCache newCache(RunContext& run, std::int64_t capacity) const;
  Tensor forward(const Lease& lease, const Tensor& x, const Context& context,
                 const Tensor& residual) const;

 private:
  Tensor turned(const Lease& lease, Tensor heads, const std::optional<LanguageNorm>& norm,
                const ops::Rotation& rotation) const;
  Tensor withEarlier(const Tensor& latest, const Tensor& cached, std::int64_t earlierTokens) const;
  Tensor attend(const Lease& lease, const Tensor& x, const Tensor& query,
                const Context& context) const;

  std::int64_t headWidth_;
  std::optional<double> scale_;
  std::int64_t window_;
  bool isGated_;  // Each head's query is then followed by a gate for its result.
  Linear query_;
  Linear key_;
  Linear value_;
  Linear output_;
  std::optional<LanguageNorm> queryNorm_;
  std::optional<LanguageNorm> keyNorm_;
};

// One layer of a language model: attention of either kind, and then a feed-forward network.
class LanguageBlock {
 public:
  LanguageBlock(const WeightSource& source, std::int64_t width, const LanguageConfig& config);

  // For whole texts: `x` is [rows, tokens, width].
  Tensor forward(RunContext& run, Tensor x, const ops::Rotation& rotation,
                 const Tensor& paddingBias) const;

  LayerCache newCache(RunContext& run, std::int64_t capacity) const;
  // The same in place, for one row of tokens that follow those in the cache.
  void extend(RunContext& run, const Tensor& x, const ops::Rotation& rotation,
              const LayerCache& cache, std::int64_t earlierTokens) const;

 private:
  Tensor attended(const Lease& lease, const Tensor& x,
                  const LanguageAttention::Context& context) const;
  Tensor fedForward(const Lease& lease, const Tensor& x) const;

  LanguageNorm attentionNorm_;
  std::variant<LanguageAttention, GatedDeltaNet> attention_;
  LanguageNorm feedForwardNorm_;
  GatedPerceptron feedForward_;
  WeightGroup weights_;
};

}  // namespace gesso
