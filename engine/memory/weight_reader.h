#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "engine/memory/backend.h"
#include "engine/memory/weight_ledger.h"
#include "engine/planning/planner.h"

namespace gesso {

// The size of a weight's stored parts laid end to end, each aligned, as they cross the bus.
std::uint64_t storedBytesOf(const WeightDescription& weight);
// Those bytes as the layout of a weight that stays compact.
WeightLayout storedLayoutOf(const WeightDescription& weight, Device device);
// Whether preparing it is more than a copy.
bool takesArithmetic(const WeightDescription& weight);
// Its parts, or if it is computed its ingredients, over a buffer of those bytes.
std::vector<StoredTensor> storedPartsIn(const WeightDescription& weight, const Tensor& stored);
// Makes the weight from a buffer of its stored parts, on that buffer's device. Here and below it is
// made in the bytes `place`, or in a new tensor if that is undefined.
Tensor prepareFromStored(const WeightDescription& weight, const Tensor& stored,
                         const WeightLayout& layout, const Tensor& place = {});

// In a dry run: allocates what preparing the weight would, from stored parts that count for
// nothing.
Tensor prepareFromNothing(const WeightDescription& weight, const WeightLayout& layout,
                          const Tensor& place = {});
// What reading the weight takes on the host: its files' pages, and copies of misaligned parts.
std::uint64_t mappedBytesOf(const WeightDescription& weight);

// A weight for a file that is being written. No tier keeps it, so in a dry run all that it takes
// is counted among the activations.
Tensor prepareOnce(const WeightDescription& weight, DType dtype);

// The two lower tiers: files, and copies of their bytes in pinned host memory. A file's pages count
// against the host's budget while they are read, and are let go straight after.
class WeightReader {
 public:
  WeightReader(Backend& backend, WeightLedger& ledger) : backend_(backend), ledger_(ledger) {}

  // Makes the weight straight from its files, for runs on the CPU.
  Tensor prepareOnHost(const WeightDescription& weight, const WeightLayout& layout,
                       const Tensor& place);

  void read(const WeightDescription& weight, const Tensor& into);

  // Keeps the pinned copies of these weights, and drops all others. No copy to the device may be
  // under way.
  void keepPinned(std::set<std::string> keys);
  // The weight's copy, read now if it is one to keep. Otherwise undefined. Pinning is slow and
  // goes by whole pages, so small copies are in ordinary memory.
  static constexpr std::uint64_t smallestPinnedBytes = 256 << 10;
  Tensor hostCopy(const std::string& key, const WeightDescription& weight);
  bool holds(const std::string& key) const { return copies_.contains(key); }

  std::vector<Holding> holdings() const;
  std::uint64_t pinnedBytes() const;
  std::uint64_t diskBytes() const { return diskBytes_; }

 private:
  struct Copy {
    Tensor bytes;
    std::string file;
    std::uint64_t lastUse = 0;
  };

  Backend& backend_;
  WeightLedger& ledger_;
  std::set<std::string> wanted_;
  std::unordered_map<std::string, Copy> copies_;
  std::uint64_t uses_ = 0;
  std::uint64_t diskBytes_ = 0;
};

}  // namespace gesso
