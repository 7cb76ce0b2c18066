#include "engine/planning/streaming.h"

#include <cmath>
#include <utility>

namespace gesso {
namespace {

// For each weight, the computing time between the weight before and its own use.
std::vector<double> secondsBefore(const NodeTrace& trace, const Rates& rates) {
  std::vector<double> seconds(trace.weights.size());
  double since = 0;
  for (const Moment& moment : trace.moments) {
    if (moment.kind == Moment::Kind::Acquire) seconds[moment.index] = std::exchange(since, 0);
    since += rates.computeSeconds(moment.work);
  }
  return seconds;
}

// Streams what a bus of this speed could bring in time. A tiny weight would free nothing.
std::vector<Stay> streamedAt(double bytesPerSecond, const NodeTrace& trace,
                             const std::vector<double>& seconds, double largestBytes,
                             std::vector<Stay> stays, const std::vector<Stay>& leanest) {
  double brought = 0;
  for (std::size_t i = 0; i < stays.size(); ++i) {
    const auto bytes = static_cast<double>(trace.weights[i].storedBytes);
    brought = std::min(brought + seconds[i] * bytesPerSecond, 2 * largestBytes);
    if (stays[i] == leanest[i] || bytes < largestBytes / 256 || brought < bytes) continue;
    brought -= bytes;
    stays[i] = Stay::Streamed;
  }
  return stays;
}

}  // namespace

std::vector<Stay> streamedToFit(const NodeTrace& trace, const std::vector<Stay>& wanted,
                                const std::vector<Stay>& leanest, const Rates& rates,
                                const std::function<bool(const std::vector<Stay>&)>& fits) {
  if (wanted == leanest) return wanted;
  const std::vector<double> seconds = secondsBefore(trace, rates);
  const auto largestBytes = static_cast<double>(
      std::ranges::max(trace.weights, {}, &TracedWeight::storedBytes).storedBytes);
  std::vector<Stay> best = leanest;
  // The slowest bus that is enough, by its logarithm.
  double tooSlow = 0;
  double enough = 64;
  for (int halving = 0; halving < 20; ++halving) {
    const double middle = (tooSlow + enough) / 2;
    std::vector stays =
        streamedAt(std::exp2(middle), trace, seconds, largestBytes, wanted, leanest);
    const bool fitted = fits(stays);
    (fitted ? enough : tooSlow) = middle;
    if (fitted) best = std::move(stays);
  }
  return best;
}

}  // namespace gesso
