#include "engine/planning/planner.h"

#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "engine/core/format.h"
#include "engine/planning/next_use.h"
#include "engine/planning/streaming.h"

namespace gesso {
namespace {

std::vector<LoadStep> loadOrderOf(const NodeTrace& trace, std::vector<Stay> stays) {
  std::vector<LoadStep> order;
  std::vector<std::size_t> stepAtMoment;
  for (const Moment& moment : trace.moments) {
    stepAtMoment.push_back(order.size());
    if (moment.kind == Moment::Kind::Acquire && stays[moment.index] != Stay::Present) {
      order.push_back({moment.index});
      if (stays[moment.index] == Stay::Loaded) stays[moment.index] = Stay::Present;
    } else if (moment.kind == Moment::Kind::Repeat && stepAtMoment[moment.index] < order.size()) {
      order.push_back({stepAtMoment[moment.index], moment.repeats});
    }
  }
  return order;
}

std::uint64_t bytesOf(const std::vector<Holding>& weights) {
  return std::transform_reduce(weights.begin(), weights.end(), std::uint64_t{0}, std::plus(),
                               [](const Holding& weight) { return weight.bytes; });
}

class Planner {
 public:
  Planner(std::span<const NodeTrace> traces, const Situation& situation, const Target& target)
      : traces_(traces),
        situation_(situation),
        target_(target),
        calendar_(traces, situation),
        onDevice_(situation.onDevice),
        touchedBytes_(bytesOf(situation.onDevice)) {}

  Schedule plan() {
    for (std::size_t node = 0; node < traces_.size(); ++node) placeWeights(node);
    choosePinned();
    std::set<std::string> onHost;
    for (const Holding& weight : situation_.onHost) {
      if (schedule_.pinned.contains(weight.key)) onHost.insert(weight.key);
    }
    for (std::size_t node = 0; node < traces_.size(); ++node) estimateTime(node, onHost);
    return std::move(schedule_);
  }

 private:
  // A weight that could stay on the device through a node, though the node does not need it to.
  struct Candidate {
    Holding weight;
    NextUse use;
    std::optional<std::size_t> own;  // Its place in the node's trace.
  };

  void placeWeights(std::size_t node) {
    const NodeTrace& trace = traces_[node];
    const std::uint64_t budgetBytes = budgetOf(trace, target_);
    NodeSchedule& planned = schedule_.nodes.emplace_back();
    std::map<std::string, std::size_t> own;
    for (std::size_t i = 0; i < trace.weights.size(); ++i) own[trace.weights[i].key] = i;
    std::vector wanted(trace.weights.size(), Stay::Loaded);
    std::vector<Holding> others;
    for (Holding& weight : onDevice_) {
      if (const auto found = own.find(weight.key); found != own.end()) {
        wanted[found->second] = Stay::Present;
      } else {
        others.push_back(std::move(weight));
      }
    }
    planned.stays = wanted;
    const std::uint64_t wholeBytes = replay(trace, wanted, target_).peakBytes + bytesOf(others);
    if (wholeBytes > budgetBytes) {
      isCramped_ = true;
      planned.streamReason = formatted("keeping every weight would take {}, and {}",
                                       formatBytes(wholeBytes), describeBudget(trace, target_));
      std::vector<Holding> kept = keepPinnedModels(node, budgetBytes, others);
      if (!kept.empty())
        planned.streamReason += ", of which pinned models hold " + formatBytes(bytesOf(kept));
      makeRoom(node, budgetBytes - bytesOf(kept), others);
      std::ranges::move(kept, std::back_inserter(others));
    }

    const Replay& result = replays_.emplace_back(replay(trace, planned.stays, target_));
    planned.ringBytes = result.ringBytes;
    planned.loadOrder = loadOrderOf(trace, planned.stays);
    planned.forecast.node = trace.node;
    planned.forecast.activationBytes = result.activationBytes;
    planned.forecast.peakBytes = result.peakBytes + bytesOf(others);
    onDevice_.clear();
    for (std::size_t i = 0; i < trace.weights.size(); ++i) {
      const TracedWeight& weight = trace.weights[i];
      const bool streamed = planned.stays[i] == Stay::Streamed;
      (streamed ? planned.forecast.streamedBytes : planned.forecast.residentBytes) += weight.bytes;
      if (!streamed) onDevice_.push_back({weight.key, weight.file, weight.bytes});
      if (streamed && wanted[i] == Stay::Present)
        evict({weight.key, weight.file, weight.bytes},
              "streamed from now on: " + planned.streamReason);
    }
    std::ranges::move(others, std::back_inserter(onDevice_));
    if (overruledBytes_ == 0) return;
    planned.forecast.measures.push_back(
        {"evict_pinned",
         formatted("Evicts {} of pinned weights", formatBytes(std::exchange(overruledBytes_, 0))),
         "there is no room to keep them, since " + describeBudget(trace, target_)});
  }

  // The files of the pinned model that `file` is part of, if there is one.
  const std::set<std::string>* pinnedModelOf(const std::string& file) const {
    const auto model = std::ranges::find_if(
        situation_.keptFiles, [&](const auto& files) { return files.contains(file); });
    return model == situation_.keptFiles.end() ? nullptr : &*model;
  }

  void evict(const Holding& weight, std::string reason) {
    const bool isPinned = pinnedModelOf(weight.file) != nullptr;
    if (isPinned) overruledBytes_ += weight.bytes;
    schedule_.nodes.back().evictions.push_back({weight.key, std::move(reason), isPinned});
  }

  // Takes out of `others` the pinned weights that stay even if the node must stream all of its own.
  // Work is never split for a pin, which would change pixels. Nor does a model's pin count against
  // a node of that model: a part of it would have to go either way.
  std::vector<Holding> keepPinnedModels(std::size_t node, std::uint64_t budgetBytes,
                                        std::vector<Holding>& others) {
    if (situation_.keptFiles.empty()) return {};
    const NodeTrace& trace = traces_[node];
    std::set<const std::set<std::string>*> unprotected{nullptr};
    for (const TracedWeight& weight : trace.weights) unprotected.insert(pinnedModelOf(weight.file));
    const std::uint64_t leanestBytes = leanestReplay(trace, target_).peakBytes;
    std::uint64_t roomBytes = budgetBytes - std::min(budgetBytes, leanestBytes);
    std::vector<Holding> kept;
    for (Holding& weight : std::exchange(others, {})) {
      if (unprotected.contains(pinnedModelOf(weight.file))) {
        others.push_back(std::move(weight));
      } else if (weight.bytes <= roomBytes) {
        roomBytes -= weight.bytes;
        kept.push_back(std::move(weight));
      } else {
        evict(weight, formatted("the node needs {} with all of its own weights streamed, and {}",
                                formatBytes(leanestBytes), describeBudget(trace, target_)));
      }
    }
    return kept;
  }

  // The weights that the node would otherwise load twice come first. What room is left goes to
  // pinned models, then to those needed soonest after it.
  void makeRoom(std::size_t node, std::uint64_t budgetBytes, std::vector<Holding>& others) {
    const NodeTrace& trace = traces_[node];
    NodeSchedule& planned = schedule_.nodes.back();
    const std::vector<double> uses = leanestReplay(trace, target_).loads;
    std::vector<Candidate> candidates;
    for (Holding& weight : std::exchange(others, {})) {
      const NextUse use = calendar_.after(node, weight);
      candidates.push_back({std::move(weight), use});
    }
    for (std::size_t i = 0; i < trace.weights.size(); ++i) {
      if (planned.stays[i] == Stay::Present || uses[i] > 1) continue;
      planned.stays[i] = Stay::Streamed;
      const Holding weight{trace.weights[i].key, trace.weights[i].file, trace.weights[i].bytes};
      candidates.push_back({weight, calendar_.after(node, weight), i});
    }
    planned.stays = streamedToFit(trace, planned.stays, target_, budgetBytes);
    const std::uint64_t neededBytes = replay(trace, planned.stays, target_).peakBytes;
    std::uint64_t roomBytes = budgetBytes - std::min(budgetBytes, neededBytes);
    std::ranges::stable_sort(candidates, {}, [this](const Candidate& candidate) {
      return std::pair(pinnedModelOf(candidate.weight.file) == nullptr, candidate.use);
    });
    const std::size_t firstEviction = planned.evictions.size();
    std::uint64_t evictedBytes = 0;
    double reloadedBytes = 0;
    for (Candidate& candidate : candidates) {
      if (candidate.weight.bytes <= roomBytes) {
        roomBytes -= candidate.weight.bytes;
        if (candidate.own) planned.stays[*candidate.own] = Stay::Loaded;
        if (!candidate.own) others.push_back(std::move(candidate.weight));
      } else if (!candidate.own) {
        evict(candidate.weight, "needed furthest ahead: " + calendar_.describe(candidate.use));
        evictedBytes += candidate.weight.bytes;
        if (candidate.use.when == NextUse::When::InThisJob)
          reloadedBytes += static_cast<double>(candidate.weight.bytes);
      }
    }
    if (evictedBytes == 0) return;
    planned.forecast.measures.push_back(
        {"evict", formatted("Evicts {} of other weights", formatBytes(evictedBytes)),
         planned.evictions[firstEviction].reason,
         target_.rates.seconds({}, reloadedBytes, target_.isHost ? 0 : reloadedBytes)});
  }

  // When the device cannot keep everything, the host keeps what is loaded most often. Pinned pages
  // cannot be swapped, so they get half of its budget at most.
  void choosePinned() {
    for (std::size_t node = 0; node < traces_.size(); ++node) {
      schedule_.hostPeakBytes = std::max(
          schedule_.hostPeakBytes,
          target_.isHost ? schedule_.nodes[node].forecast.peakBytes : replays_[node].hostPeakBytes);
    }
    if (target_.isHost) return;
    std::vector<std::pair<double, Holding>> wanted;
    for (std::size_t node = 0; isCramped_ && node < traces_.size(); ++node) {
      for (std::size_t i = 0; i < traces_[node].weights.size(); ++i) {
        const TracedWeight& weight = traces_[node].weights[i];
        if (const double loads = replays_[node].loads[i]; loads > 0)
          wanted.emplace_back(loads, Holding{weight.key, weight.file, weight.storedBytes});
      }
    }
    for (const Holding& weight : situation_.onHost) wanted.emplace_back(0, weight);
    std::ranges::stable_sort(wanted, std::greater(), &std::pair<double, Holding>::first);
    const std::uint64_t hostBytes = target_.hostBudgetBytes;
    std::uint64_t roomBytes =
        std::min(hostBytes / 2, hostBytes - std::min(hostBytes, schedule_.hostPeakBytes));
    for (const auto& [loads, weight] : wanted) {
      if (weight.bytes > roomBytes || !schedule_.pinned.insert(weight.key).second) continue;
      roomBytes -= weight.bytes;
      schedule_.hostPeakBytes += weight.bytes;
    }
  }

  void estimateTime(std::size_t node, std::set<std::string>& onHost) {
    const NodeTrace& trace = traces_[node];
    NodeSchedule& planned = schedule_.nodes[node];
    double diskBytes = 0;
    double firstDiskBytes = 0;
    double firstBytes = 0;
    double freshBytes = 0;
    for (std::size_t i = 0; i < trace.weights.size(); ++i) {
      const double loads = replays_[node].loads[i];
      if (loads == 0) continue;
      const std::string& key = trace.weights[i].key;
      const auto bytes = static_cast<double>(trace.weights[i].storedBytes);
      firstBytes += bytes;
      if (onHost.contains(key)) continue;
      firstDiskBytes += bytes;
      if (schedule_.pinned.contains(key)) {
        onHost.insert(key);
        freshBytes += bytes;
      }
      diskBytes += onHost.contains(key) ? bytes : loads * bytes;
    }
    const auto seconds = [&, work = trace.work()](double fromDisk, double loaded) {
      return target_.rates.seconds(work, fromDisk, target_.isHost ? 0 : loaded);
    };
    NodeForecast& forecast = planned.forecast;
    forecast.seconds = seconds(diskBytes, replays_[node].loadedBytes);
    const double streamingSeconds = forecast.seconds - seconds(firstDiskBytes, firstBytes);
    if (forecast.peakBytes > touchedBytes_) {
      freshBytes += static_cast<double>(forecast.peakBytes - touchedBytes_);
      touchedBytes_ = forecast.peakBytes;
    }
    forecast.seconds += freshBytes / target_.rates.freshBytes;
    forecast.loadingSeconds = forecast.seconds - streamingSeconds - seconds(0, 0);
    if (forecast.streamedBytes == 0) return;
    forecast.measures.push_back(
        {"stream",
         formatted("Streams {} of weights from {}", formatBytes(forecast.streamedBytes),
                   diskBytes == firstDiskBytes && replays_[node].loadedBytes > diskBytes
                       ? "host memory"
                       : "disk"),
         planned.streamReason, streamingSeconds});
  }

  std::span<const NodeTrace> traces_;
  const Situation& situation_;
  const Target& target_;
  UseCalendar calendar_;
  std::vector<Holding> onDevice_;  // After the nodes planned so far.
  std::uint64_t touchedBytes_;     // The most that those have taken.
  std::vector<Replay> replays_;
  std::uint64_t overruledBytes_ = 0;  // Of pinned weights, by the node being planned.
  bool isCramped_ = false;
  Schedule schedule_;
};

}  // namespace

Schedule schedule(std::span<const NodeTrace> traces, const Situation& situation,
                  const Target& target) {
  return Planner(traces, situation, target).plan();
}

}  // namespace gesso
