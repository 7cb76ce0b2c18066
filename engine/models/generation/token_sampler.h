#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/ops/noise.h"

namespace gesso {

// They act in this order, as in ComfyUI.
struct TokenSampling {
  // Both are for tokens that have been drawn already, and not for the prompt's.
  double repetitionPenalty = 1;
  double presencePenalty = 0;
  double temperature = 1;
  std::int64_t topK = 0;  // 0 keeps all.
  double minP = 0;        // As a share of the likeliest token's probability.
  double topP = 1;        // The token that takes the sum past it is left out, unless it is first.
  std::uint64_t seed = 0;
};

// Chooses each next token. It works on the host, so a seed draws the same numbers on any device:
// those that it draws in ComfyUI on the CPU.
class TokenSampler {
 public:
  // Without `sampling`, it takes the likeliest token.
  explicit TokenSampler(const std::optional<TokenSampling>& sampling);

  // `logits` is [vocabulary] on the host. A dry run gives 0.
  std::int64_t next(const Tensor& logits);

 private:
  std::int64_t draw(const TokenSampling& sampling, std::vector<float> logits);

  std::optional<TokenSampling> sampling_;
  NoiseGenerator noise_;
  std::set<std::int64_t> drawn_;
};

}  // namespace gesso
