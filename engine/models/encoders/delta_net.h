#pragma once

#include "engine/models/encoders/language_cache.h"
#include "engine/models/encoders/language_config.h"
#include "engine/models/layers/layers.h"

namespace gesso {

// Yang et al., 2024: the linear attention of three in four of Qwen3.5's layers.
class GatedDeltaNet {
 public:
  GatedDeltaNet(const WeightSource& source, std::int64_t width, const LanguageConfig& config);

  // As it is before the first token.
  LayerCache newCache(const RunContext& run, std::int64_t batch) const;
  // `x` is [batch, tokens, width], and follows the tokens that `cache` has taken in.
  Tensor forward(const Lease& lease, const Tensor& x, const LayerCache& cache,
                 const Tensor& residual) const;

 private:
  Tensor convolved(const Lease& lease, const Tensor& x, const Tensor& recentInputs) const;
  Tensor recalled(const Lease& lease, const Tensor& x, const LayerCache& cache) const;

  // llama.cpp stores the decay's rate as A = −exp(A_log), and orders the heads so that they take
  // the key heads in turn, where transformers has neighbours share one.
  bool isLlamaCpps_;
  std::int64_t heads_;
  std::int64_t valueWidth_;  // Of a head.
  std::int64_t keyWidth_;
  Linear queryKeyValue_;
  Linear gate_;
  Linear strength_;
  Linear step_;
  Linear output_;
  Weight kernel_;  // [channels, taps], perhaps with a 1 between them.
  Weight stepBias_;
  Weight rate_;  // A_log, or A.
  RmsNorm norm_;
};

}  // namespace gesso
