#include "engine/execution/rank_watch.h"

#include <algorithm>

#include "engine/core/format.h"

namespace gesso {

RankWatch::RankWatch(const std::vector<std::string>& devices, double patienceSeconds)
    : patienceSeconds_(patienceSeconds) {
  for (const std::string& device : devices) ranks_.push_back({device.starts_with("cuda")});
}

void RankWatch::hear(int rank, const Heartbeat& heartbeat) {
  Rank& heard = ranks_.at(rank);
  const bool hasWorked = heartbeat.activity != heard.last.activity;
  if (hasWorked || heartbeat.isWaiting) heard.stalledSeconds = 0;
  if (hasWorked || !heartbeat.isWaiting) deadlockSeconds_ = 0;
  heard.silentSeconds = 0;
  heard.last = heartbeat;
}

void RankWatch::setBusy(bool hasJob) {
  hasJob_ = hasJob;
  noteOrder(/*isLast=*/true);
}

void RankWatch::noteOrder(bool isLast) {
  longestOrderSeconds_ = orders_ > 0 ? std::max(longestOrderSeconds_, secondsSinceOrder_) : 0;
  orders_ = isLast ? 0 : orders_ + 1;
  secondsSinceOrder_ = deadlockSeconds_ = 0;
  for (Rank& rank : ranks_) rank.stalledSeconds = 0;
}

// A process cannot see its GPU work, so it may rightly be still for as long as an evaluation takes.
double RankWatch::patienceFor(const Rank& rank) const {
  if (orders_ == 0 || (rank.isGpu && orders_ == 1)) return longPatienceSeconds;
  return patienceSeconds_ + (rank.isGpu ? 2 * longestOrderSeconds_ : 0);
}

std::optional<EngineStopped> RankWatch::tick() {
  secondsSinceOrder_ += tickSeconds;
  const auto hung = [&](const Rank& rank, double seconds) {
    return EngineStopped{formatted("hung (no sign of life for {:.0f} s)", seconds),
                         static_cast<int>(&rank - ranks_.data())};
  };
  // One that is frozen altogether can hold up the others, so it is looked for first.
  for (Rank& rank : ranks_) {
    rank.silentSeconds = hasJob_ ? rank.silentSeconds + tickSeconds : 0;
    if (rank.silentSeconds >= patienceSeconds_) return hung(rank, rank.silentSeconds);
  }
  for (Rank& rank : ranks_) {
    rank.stalledSeconds = hasJob_ ? rank.stalledSeconds + tickSeconds : 0;
    if (rank.stalledSeconds >= patienceFor(rank) && !rank.last.isWaiting)
      return hung(rank, rank.stalledSeconds);
  }
  const bool allWait =
      std::ranges::all_of(ranks_, [](const Rank& rank) { return rank.last.isWaiting; });
  deadlockSeconds_ = hasJob_ && allWait ? deadlockSeconds_ + tickSeconds : 0;
  if (deadlockSeconds_ < patienceFor(ranks_.back())) return std::nullopt;
  return EngineStopped{formatted("could not be reached for {:.0f} s", deadlockSeconds_),
                       static_cast<int>(ranks_.size()) - 1};
}

}  // namespace gesso
