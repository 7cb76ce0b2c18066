#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace gesso {

// Addresses as LibTorch's CUDA allocator hands them out within one segment: a block takes the start
// of the smallest hole that fits, or else goes on top.
class BestFitHeap {
 public:
  std::uint64_t allocate(std::uint64_t bytes);
  void free(std::uint64_t offset, std::uint64_t bytes);
  // The highest that its top has been.
  std::uint64_t extent() const { return extent_; }

 private:
  void addHole(std::uint64_t offset, std::uint64_t bytes);
  void removeHole(std::uint64_t offset, std::uint64_t bytes);

  std::map<std::uint64_t, std::uint64_t> holes_;              // Their sizes, by offset.
  std::set<std::pair<std::uint64_t, std::uint64_t>> bySize_;  // Size and offset.
  std::uint64_t top_ = 0;
  std::uint64_t extent_ = 0;
};

}  // namespace gesso
