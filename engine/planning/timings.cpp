#include "engine/planning/timings.h"

#include <cmath>

#include "engine/core/json.h"

namespace gesso {

// NOLINTNEXTLINE: the library's macros choose their own names and linkage.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rates, matrixFlops, convolutionFlops, attentionFlops, bytes,
                                   operations, diskBytes, busBytes, overlaps, freshBytes)

namespace {

constexpr std::size_t ratiosKept = 5;
constexpr double shortestSeconds = 1e-3;

int magnitudeOf(double seconds) { return static_cast<int>(std::floor(std::log2(seconds))); }

}  // namespace

Timings::Timings(Path file) : file_(std::move(file)) {
  try {
    const Json stored = parseJson(readFile(file_, 1 << 20), file_.string());
    const auto rates = stored.at("rates").get<Rates>();
    if (std::min({rates.matrixFlops, rates.convolutionFlops, rates.attentionFlops, rates.bytes,
                  rates.operations, rates.diskBytes, rates.busBytes, rates.freshBytes}) < 1)
      return;
    ratios_ = stored.at("ratios").get<decltype(ratios_)>();
    rates_ = rates;
  } catch (const std::exception&) {
    // The device is calibrated again.
  }
}

void Timings::calibrate(const Rates& rates) {
  rates_ = rates;
  ratios_.clear();
}

// The lower median, since a run is far more often slowed by something else than sped up.
double Timings::correction(const std::string& nodeType, double predictedSeconds) const {
  const auto ofType = ratios_.find(nodeType);
  if (ofType == ratios_.end() || predictedSeconds < shortestSeconds) return 1;
  // A much shorter or longer run of the node says little: its time goes elsewhere.
  for (const int offset : {0, 1, -1, 2, -2}) {
    const auto found = ofType->second.find(magnitudeOf(predictedSeconds) + offset);
    if (found == ofType->second.end() || found->second.empty()) continue;
    std::vector<double> sorted = found->second;
    std::ranges::sort(sorted);
    return sorted[(sorted.size() - 1) / 2];
  }
  return 1;
}

void Timings::learn(const std::string& nodeType, double predictedSeconds, double actualSeconds,
                    double waitedSeconds) {
  if (!rates_ || predictedSeconds < shortestSeconds) return;
  // The wait cannot just be taken off, since the threads also waited for each other.
  constexpr double mostWaitedShare = 0.05;
  if (waitedSeconds > mostWaitedShare * actualSeconds) return;
  std::vector<double>& ratios = ratios_[nodeType][magnitudeOf(predictedSeconds)];
  // Beyond this something else was going on, such as a model being hashed for the first time.
  constexpr double largestRatio = 8;
  ratios.push_back(std::clamp(actualSeconds / predictedSeconds, 1 / largestRatio, largestRatio));
  if (ratios.size() > ratiosKept) ratios.erase(ratios.begin());
}

void Timings::save() const {
  if (!rates_) return;
  try {
    writeFileAtomically(file_, compactJson({{"rates", *rates_}, {"ratios", ratios_}}));
  } catch (const Error&) {
    // Forecasts still improve for as long as this worker lives.
  }
}

}  // namespace gesso
