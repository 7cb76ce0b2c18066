#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "engine/memory/backend.h"
#include "engine/weights/weight.h"

namespace gesso {

// Weights as the device computes with them: moved, converted and packed. What is here only saves
// time, since a weight is prepared the same way whether or not it is then kept.
class WeightCache {
 public:
  WeightCache(Compute compute, std::uint64_t budgetBytes)
      : compute_(compute), budgetBytes_(budgetBytes) {}

  const Compute& compute() const { return compute_; }

  // The weight on the compute device, loaded if it is not resident.
  Tensor acquire(const WeightDescription& weight);

  // Starts a node's work. To make room, only weights unused since then are evicted. So a model over
  // the budget keeps a fixed part resident and streams the rest, where evicting the least recently
  // used would reload all of it on every step.
  void beginPhase() { ++phase_; }

  void setBudget(std::uint64_t bytes);
  std::uint64_t budgetBytes() const { return budgetBytes_; }

  // Any thread may call this one.
  std::uint64_t residentBytes() const { return residentBytes_; }
  // How many times a weight has been read from its file.
  std::uint64_t loadCount() const { return loadCount_; }

 private:
  struct Entry {
    Tensor tensor;
    std::uint64_t phase = 0;  // Of its last use.
  };

  Tensor load(const WeightDescription& weight);
  void evictOldest(std::uint64_t keptBytes, std::uint64_t beforePhase);

  Compute compute_;
  std::uint64_t budgetBytes_;
  std::unordered_map<std::string, Entry> entries_;
  std::atomic<std::uint64_t> residentBytes_ = 0;
  std::uint64_t phase_ = 0;
  std::uint64_t loadCount_ = 0;
};

}  // namespace gesso
