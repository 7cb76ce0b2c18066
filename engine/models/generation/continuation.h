#pragma once

#include <functional>

#include "engine/models/encoders/language_model.h"
#include "engine/models/generation/token_sampler.h"

namespace gesso {

struct ContinuationSettings {
  std::int64_t mostTokens = 1;
  std::vector<std::int64_t> stopTokens;
  std::optional<TokenSampling> sampling;  // Without it, the likeliest token is taken each time.
  // After each token but one that stops it, with all of them so far.
  std::function<void(std::span<const std::int64_t> tokens)> wrote =
      [](std::span<const std::int64_t>) {};
};

// The tokens that the model writes after `prompt`, without the one that stopped it. A dry run takes
// the memory and the time of the most that it may write, and gives none.
std::vector<std::int64_t> continuationOf(RunContext& run, const LanguageModel& model,
                                         LanguageInput prompt,
                                         const ContinuationSettings& settings);

}  // namespace gesso
