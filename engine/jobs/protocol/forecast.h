#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

// What a job is expected to need, and what it then did. Bytes are on the compute device unless
// they are called the host's.
namespace gesso {

using JobId = std::uint64_t;

// One step down the out-of-memory ladder.
struct Measure {
  // evict, evict_pinned, stream, by_layer, recompute, offload, chunk, split_batch, split_guidance,
  // offload_keys, recompute_keys, bands or disk
  std::string kind;
  std::string action;
  std::string reason;
  double seconds = 0;  // What it is expected to cost.
};

struct NodeForecast {
  NodeId node;
  bool cached = false;
  std::uint64_t residentBytes = 0;  // The weights that it uses and that stay on the device.
  std::uint64_t streamedBytes = 0;  // The weights that are loaded again for each use.
  std::uint64_t activationBytes = 0;
  std::uint64_t peakBytes = 0;  // With what other nodes left on the device.
  double seconds = 0;
  std::vector<Measure> measures;
  double loadingSeconds = 0;  // Of `seconds`, what a second run would save by having the weights.
  std::uint64_t graphBytes = 0;  // Of `peakBytes`, for CUDA graphs.
  // It runs for each item of a list, or in each iteration. Its times are of all these together.
  int calls = 1;
  bool isBound = false;  // Its figures are upper bounds, and it may not run at all.
};

// One of several devices that share a job's samplers.
struct DeviceForecast {
  std::string device;
  std::string role;
  std::uint64_t budgetBytes = 0;
  std::uint64_t peakBytes = 0;
  std::uint64_t residentBytes = 0;  // Of the weights that it samples with.
  std::uint64_t streamedBytes = 0;
};

// Sent before a job's first node. If the job is planned again, another covers the nodes left.
struct Forecast {
  JobId job = 0;
  std::string device;
  std::uint64_t budgetBytes = 0;
  std::uint64_t peakBytes = 0;
  std::uint64_t hostBudgetBytes = 0;
  std::uint64_t hostPeakBytes = 0;
  double seconds = 0;
  bool calibrated = false;  // Otherwise the times rest on assumed speeds.
  std::vector<NodeForecast> nodes;
  std::uint64_t outputBytes = 0;        // Of its files, roughly.
  std::vector<DeviceForecast> devices;  // If there are several. All else here is of the first.
  // If the figures are only upper bounds: why, in sentences. Another forecast follows in the run.
  std::string boundReason;
  std::vector<NodeId> decidedBy;  // The nodes whose results the rest of the plan waits for.

  bool isBound() const { return !boundReason.empty(); }
};

// Weights of one block that came or went for one reason.
struct Transfer {
  std::string kind;  // load (to stay), stream (for one use) or evict
  std::string weights;
  std::string from;  // disk or host; empty for an eviction.
  std::string reason;
  std::uint64_t bytes = 0;
  std::uint64_t residentBytes = 0;  // All the weights that stay on the device, after it.
  double start = 0;                 // Seconds into the job, as the engine's thread saw it.
  double seconds = 0;
};

}  // namespace gesso
