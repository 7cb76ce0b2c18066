#pragma once

#include <cstdint>
#include <map>

namespace gesso::test {

// The card behind the stand-ins for CUDA's runtime and driver. It hands out addresses with nothing
// at them, and keeps its own count, so that no figure rests on what the engine reports.
class StandInCard {
 public:
  static StandInCard& instance();

  static constexpr std::uint64_t totalBytes = 24ULL << 30;
  static constexpr int multiprocessors = 28;

  // Addresses, which take no memory.
  std::uintptr_t reserve(std::uint64_t bytes);
  // Memory. False if the card has too little.
  bool take(std::uint64_t bytes);
  void give(std::uint64_t bytes) {
    heldBytes_ -= bytes;
    ++releases_;
  }
  // A unit is memory at an address that can only be given back whole: a page, or a cudaMalloc.
  void addUnit(std::uintptr_t start, std::uint64_t bytes) { units_[start] = {bytes}; }
  // Gives its size.
  std::uint64_t removeUnit(std::uintptr_t start);

  // A tensor comes or goes.
  void occupy(std::uintptr_t start, std::uint64_t bytes) { use(start, bytes, 1); }
  void vacate(std::uintptr_t start, std::uint64_t bytes) { use(start, bytes, -1); }

  std::uint64_t heldBytes() const { return heldBytes_; }
  std::uint64_t releases() const { return releases_; }

  // Stranded bytes are in a unit that holds a tensor, but in no tensor, so they cannot be given
  // back.
  struct Peaks {
    std::uint64_t heldBytes = 0;
    std::uint64_t occupiedBytes = 0;
    std::uint64_t strandedBytes = 0;  // At that peak.
    std::uint64_t mostStrandedBytes = 0;
  };
  // Since they were last taken.
  Peaks takePeaks();

 private:
  struct Unit {
    std::uint64_t bytes = 0;
    int tensors = 0;
  };

  void use(std::uintptr_t start, std::uint64_t bytes, int change);

  std::uintptr_t nextAddress_ = 1ULL << 48;
  std::map<std::uintptr_t, Unit> units_;
  std::uint64_t heldBytes_ = 0;
  std::uint64_t releases_ = 0;
  std::uint64_t tensorBytes_ = 0;
  std::uint64_t occupiedBytes_ = 0;  // Of the units that hold a tensor.
  Peaks peaks_;
};

}  // namespace gesso::test
