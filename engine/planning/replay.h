#pragma once

#include <vector>

#include "engine/planning/target.h"
#include "engine/planning/trace.h"

namespace gesso {

// Where one weight of a trace is.
enum class Stay : std::uint8_t {
  Streamed,  // Loaded for each use.
  Loaded,    // Loaded into its slab at its first use.
  Present,   // There already.
};

// What a node takes with its weights placed so, apart from the slabs of those that stay.
struct Replay {
  std::uint64_t peakBytes = 0;
  std::uint64_t activationBytes = 0;
  std::uint64_t ringBytes = 0;
  std::uint64_t hostPeakBytes = 0;
  std::vector<double> loads;  // How often each weight is loaded.
  double loadedBytes = 0;     // By all of those, as stored.
};

Replay replay(const NodeTrace& trace, const std::vector<Stay>& stays, const Target& target);

// With everything streamed, which is the least that the trace can run in.
Replay leanestReplay(const NodeTrace& trace, const Target& target);

// The holes that open between activations. An allocator at its limit gives their pages back, which
// waits for the device, so a node runs without this room but more slowly.
std::uint64_t holeBytesOf(const NodeTrace& trace, const Target& target);

// The target's budget, or the trace's ceiling if that is lower.
std::uint64_t budgetOf(const NodeTrace& trace, const Target& target);

// "the budget is 3.0 GiB"
std::string describeBudget(const NodeTrace& trace, const Target& target);

bool canFit(const NodeTrace& trace, const Target& target);

}  // namespace gesso
