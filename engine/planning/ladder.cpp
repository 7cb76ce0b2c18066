#include "engine/planning/ladder.h"

#include <map>
#include <ranges>

#include "engine/core/format.h"

namespace gesso {
namespace {

Measure named(Split split, const NodeTrace& trace) {
  const std::int64_t parts = trace.splits[split];
  switch (split) {
    case Split::Layers:
      return {"by_layer", "Streams a layer at a time, not a block"};
    case Split::Recompute:
      return {"recompute", "Computes each block again on the way back (gradient checkpointing)"};
    case Split::State:
      return {"offload",
              formatted("Keeps {} in host memory",
                        parts == 2   ? "the optimiser's state"
                        : parts == 3 ? "gradients and the optimiser's state"
                                     : "trained weights, gradients and the optimiser's state")};
    case Split::Tokens:
      return {"chunk", formatted("Takes attention and feed-forward in up to {} chunks", parts)};
    case Split::Batch:
      return {"split_batch", formatted("Splits the batch into {} parts", parts)};
    case Split::Guidance:
      return {"split_guidance", "Runs the prompts one after the other"};
    case Split::Keys:
      if (parts == 2) return {"offload_keys", "Keeps the prompt's keys and values in host memory"};
      return {"recompute_keys", "Computes the prompt's keys and values again at each step"};
    case Split::Bands:
      return {"bands", formatted("Works a layer at a time, in up to {} bands of rows", parts)};
    case Split::Disk:
      break;
  }
  return {"disk", formatted("Keeps feature maps in scratch files, reading and writing {}",
                            formatBytes(static_cast<std::uint64_t>(trace.work().scratchBytes)))};
}

class Ladder {
 public:
  Ladder(const TraceWith& traceWith, const Target& target)
      : traceWith_(traceWith), target_(target) {}

  // Goes down with each split at its utmost until the node fits, then back up, easing each as far
  // as it can. So a later rung is taken only if all the earlier ones together are not enough.
  LadderStep climbDown() {
    Splits splits;
    const Splits most = traced(splits).mostSplits;
    for (const Split split : allSplits) {
      if (fits(splits)) break;
      // This one takes host memory, so its utmost may not fit where less would.
      while (split == Split::State && splits[split] < most[split] && !fits(splits)) ++splits[split];
      if (split != Split::State) splits[split] = most[split];
    }
    if (!fits(splits)) return {traced(splits)};
    for (const Split split : std::views::reverse(allSplits)) splits[split] = fewest(split, splits);
    LadderStep step{traced(splits), true};
    for (const Split split : allSplits) {
      if (splits[split] > 1) step.measures.push_back(measureOf(split, splits));
    }
    return step;
  }

 private:
  const NodeTrace& traced(const Splits& splits) {
    const auto found = traces_.find(splits);
    return found != traces_.end() ? found->second : traces_[splits] = traceWith_(splits);
  }

  bool fits(const Splits& splits) { return canFit(traced(splits), target_); }

  // A few parts are usually enough, so the search doubles from 1 before it halves.
  std::int64_t fewest(Split split, Splits splits) {
    std::int64_t tooFew = 0;
    std::int64_t enough = splits[split];
    while (enough - tooFew > 1) {
      splits[split] = std::min(std::max<std::int64_t>(2 * tooFew, 1), (tooFew + enough) / 2);
      (fits(splits) ? enough : tooFew) = splits[split];
    }
    return enough;
  }

  double secondsOf(const NodeTrace& trace) const {
    const double loaded = leanestReplay(trace, target_).loadedBytes;
    return target_.rates.seconds(trace.work(), target_.isHost ? loaded : 0,
                                 target_.isHost ? 0 : loaded);
  }

  Measure measureOf(Split split, const Splits& splits) {
    Splits without = splits;
    without[split] = 1;
    const NodeTrace& whole = traced(without);
    const Replay needs = leanestReplay(whole, target_);
    const bool onDevice = needs.peakBytes > budgetOf(whole, target_);
    Measure measure = named(split, traced(splits));
    measure.reason =
        onDevice
            ? formatted("it would need {} otherwise, and {}", formatBytes(needs.peakBytes),
                        describeBudget(whole, target_))
            : formatted("it would need {} of host memory otherwise, and the budget is {}",
                        formatBytes(needs.hostPeakBytes), formatBytes(target_.hostBudgetBytes));
    // Only bands use the disk, whose time is in a measure of its own.
    Splits with = splits;
    if (split == Split::Bands) with[Split::Disk] = 1;
    measure.seconds = std::max(secondsOf(traced(with)) - secondsOf(whole), 0.0);
    return measure;
  }

  const TraceWith& traceWith_;
  const Target& target_;
  std::map<Splits, NodeTrace> traces_;
};

}  // namespace

LadderStep climbDown(const TraceWith& traceWith, const Target& target) {
  return Ladder(traceWith, target).climbDown();
}

}  // namespace gesso
