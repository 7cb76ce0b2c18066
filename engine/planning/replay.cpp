#include "engine/planning/replay.h"

#include "engine/core/format.h"

namespace gesso {
namespace {

// The pages at the ends of each run of activations are partly empty, and cannot be given back.
// With this many allowed for, no job of tests/allocator holds more than its forecast.
constexpr std::uint64_t sharedPages = 7;

// A weight is copied out of the ring as it is taken, so a ring of one block already lets the next
// arrive meanwhile. The extra room makes up for what wrapping around wastes.
std::uint64_t ringBytesFor(const NodeTrace& trace, std::uint64_t largestWeight, double loaded) {
  constexpr std::uint64_t mostExtraBytes = 64 << 20;
  const std::uint64_t block = std::max(trace.largestBlockBytes, largestWeight);
  const std::uint64_t wanted =
      trace.splits[Split::Layers] > 1 ? largestWeight : block + std::min(block, mostExtraBytes);
  return static_cast<std::uint64_t>(std::min(static_cast<double>(wanted), loaded));
}

}  // namespace

Replay replay(const NodeTrace& trace, const std::vector<Stay>& stays, const Target& target) {
  const auto onDevice = [&](const Footprint& bytes) {
    return target.isHost ? bytes.host : bytes.device;
  };
  Replay result{.loads = std::vector<double>(trace.weights.size())};
  std::uint64_t streamedBytes = 0;
  std::uint64_t largestLoaded = 0;
  std::uint64_t hostActivations = 0;
  for (const Moment& moment : trace.moments) {
    if (moment.kind == Moment::Kind::Acquire) {
      const TracedWeight& weight = trace.weights[moment.index];
      const bool isStreamed = stays[moment.index] == Stay::Streamed;
      double& loads = result.loads[moment.index];
      if (isStreamed || (stays[moment.index] == Stay::Loaded && loads == 0)) {
        const double times = isStreamed ? moment.times : 1;
        loads += times;
        result.loadedBytes += times * static_cast<double>(weight.storedBytes);
        largestLoaded = std::max(largestLoaded, weight.storedBytes);
        if (isStreamed) streamedBytes += weight.bytes;
        result.peakBytes =
            std::max(result.peakBytes, streamedBytes + weight.loadingBytes + onDevice(moment.live));
      }
    } else if (moment.kind == Moment::Kind::Release && stays[moment.index] == Stay::Streamed) {
      streamedBytes -= trace.weights[moment.index].bytes;
    }
    result.peakBytes = std::max(result.peakBytes, streamedBytes + onDevice(moment.peak));
    result.activationBytes = std::max(result.activationBytes, onDevice(moment.peak));
    hostActivations = std::max(hostActivations, moment.peak.host);
  }
  result.peakBytes += trace.marginBytes;
  if (target.isHost) {
    result.hostPeakBytes = result.peakBytes += trace.heldBytes;
    return result;
  }
  result.ringBytes = ringBytesFor(trace, largestLoaded, result.loadedBytes);
  result.peakBytes +=
      result.ringBytes + target.overhead.fixedBytes + sharedPages * target.overhead.pageBytes;
  // The ring's pinned twin, and the mapped pages of the weight on its way there.
  result.hostPeakBytes = trace.heldBytes + hostActivations + result.ringBytes + largestLoaded;
  return result;
}

Replay leanestReplay(const NodeTrace& trace, const Target& target) {
  return replay(trace, std::vector(trace.weights.size(), Stay::Streamed), target);
}

std::uint64_t holeBytesOf(const NodeTrace& trace, const Target& target) {
  if (target.overhead.pageBytes == 0) return 0;
  const std::uint64_t activationBytes = leanestReplay(trace, target).activationBytes;
  return trace.extentBytes - std::min(trace.extentBytes, activationBytes);
}

std::uint64_t budgetOf(const NodeTrace& trace, const Target& target) {
  return trace.ceilingBytes == 0 ? target.budgetBytes
                                 : std::min(trace.ceilingBytes, target.budgetBytes);
}

std::string describeBudget(const NodeTrace& trace, const Target& target) {
  const std::uint64_t bytes = budgetOf(trace, target);
  return (bytes < target.budgetBytes ? "failed allocations hold it to " : "the budget is ") +
         formatBytes(bytes);
}

bool canFit(const NodeTrace& trace, const Target& target) {
  const Replay leanest = leanestReplay(trace, target);
  return leanest.peakBytes <= budgetOf(trace, target) &&
         leanest.hostPeakBytes <= target.hostBudgetBytes;
}

}  // namespace gesso
