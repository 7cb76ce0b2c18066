#include "engine/models/generation/continuation.h"

#include <algorithm>
#include <utility>

#include "engine/ops/dry_run.h"

namespace gesso {

std::vector<std::int64_t> continuationOf(RunContext& run, const LanguageModel& model,
                                         LanguageInput prompt,
                                         const ContinuationSettings& settings) {
  // The last token is never read.
  LanguageCache cache = model.newCache(run, prompt.rows.length() + settings.mostTokens - 1);
  TokenSampler sampler(settings.sampling);
  std::vector<std::int64_t> tokens;
  std::int64_t last = 0;
  bool hasStopped = false;
  const auto writeAfter = [&](const LanguageInput& input) {
    last = sampler.next(model.nextLogits(run, input, cache));
    if (DryRun::isActive()) return;
    hasStopped = std::ranges::count(settings.stopTokens, last) > 0;
    if (hasStopped) return;
    tokens.push_back(last);
    settings.wrote(tokens);
  };

  writeAfter(std::exchange(prompt, {}));
  run.repeat(settings.mostTokens - 1, [&](std::int64_t /*round*/) {
    // The few rounds of a dry run stand for all, so they attend to a full cache.
    if (DryRun::isActive()) cache.length = cache.capacity - 1;
    if (!hasStopped) writeAfter({.rows = {{last}, {1}}});
  });
  return tokens;
}

}  // namespace gesso
