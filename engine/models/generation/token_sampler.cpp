#include "engine/models/generation/token_sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/core/error.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/host_loops.h"

namespace gesso {
namespace {

// The indices of the `count` largest, from the largest on. Of equal ones, the earlier comes first.
std::vector<std::int32_t> indicesOfLargest(const std::vector<float>& values, std::int64_t count) {
  std::vector<std::int32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + count, [&](std::int32_t a, std::int32_t b) {
    return values[a] != values[b] ? values[a] > values[b] : a < b;
  });
  order.resize(count);
  return order;
}

// Here and below, each token has odds: its probability as a share of the likeliest one's.
void keepNucleus(std::vector<float>& odds, double share) {
  const double most = share * std::accumulate(odds.begin(), odds.end(), 0.0);
  const auto possible = std::ranges::count_if(odds, [](float each) { return each > 0; });
  double sum = 0;
  for (const std::int32_t index : indicesOfLargest(odds, possible)) {
    const bool isFirst = sum == 0;
    sum += odds[index];
    if (sum > most && !isFirst) odds[index] = 0;
  }
}

}  // namespace

TokenSampler::TokenSampler(const std::optional<TokenSampling>& sampling)
    : sampling_(sampling), noise_(sampling ? sampling->seed : 0, Device()) {}

std::int64_t TokenSampler::next(const Tensor& logits) {
  constexpr std::int64_t mostListsAtOnce = 5;
  const Tensor lists =
      ops::scratchCharge(mostListsAtOnce * static_cast<std::int64_t>(logits.bytes()));
  if (DryRun::isActive()) return 0;
  std::vector<float> values = ops::toFloats(logits);
  if (!std::ranges::all_of(values, [](float each) { return std::isfinite(each); })) {
    throw runFailed(
        "The language model gave NaN or infinite values. Its file or a LoRA may be damaged.");
  }
  if (!sampling_) return std::ranges::max_element(values) - values.begin();
  return *drawn_.insert(draw(*sampling_, std::move(values))).first;
}

std::int64_t TokenSampler::draw(const TokenSampling& sampling, std::vector<float> logits) {
  const auto repetition = static_cast<float>(sampling.repetitionPenalty);
  for (const std::int64_t id : drawn_) {
    float& logit = logits[id];
    logit = logit <= 0 ? logit * repetition : logit / repetition;
    logit -= static_cast<float>(sampling.presencePenalty);
  }
  // A penalty of 0 makes a logit infinite.
  constexpr float largest = std::numeric_limits<float>::max();
  for (float& logit : logits)
    logit = std::clamp(logit / static_cast<float>(sampling.temperature), -largest, largest);

  std::vector<std::int32_t> candidates(logits.size());
  if (sampling.topK > 0) {
    candidates = indicesOfLargest(logits, std::min(sampling.topK, std::ssize(logits)));
  } else {
    std::iota(candidates.begin(), candidates.end(), 0);
  }
  const float top = std::ranges::max(logits);
  std::vector<float> odds(candidates.size());
  std::ranges::transform(candidates, odds.begin(), [&](std::int32_t id) {
    const float share = std::exp(logits[id] - top);
    return share < sampling.minP ? 0 : share;
  });
  if (sampling.topP < 1) keepNucleus(odds, sampling.topP);

  // As torch.multinomial draws: each waits a random time, which is shorter the likelier it is.
  ops::readValues(noise_.exponential({std::ssize(odds)}), [&](ops::Values waits) {
    for (std::size_t i = 0; i < odds.size(); ++i) odds[i] = odds[i] > 0 ? odds[i] / waits[i] : 0;
  });
  return candidates[std::ranges::max_element(odds) - odds.begin()];
}

}  // namespace gesso
