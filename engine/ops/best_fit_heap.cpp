#include "engine/ops/best_fit_heap.h"

#include <algorithm>

namespace gesso {

std::uint64_t BestFitHeap::allocate(std::uint64_t bytes) {
  const auto best = bySize_.lower_bound({bytes, 0});
  if (best == bySize_.end()) {
    extent_ = std::max(extent_, top_ += bytes);
    return top_ - bytes;
  }
  const auto [holeBytes, offset] = *best;
  removeHole(offset, holeBytes);
  if (holeBytes > bytes) addHole(offset + bytes, holeBytes - bytes);
  return offset;
}

void BestFitHeap::free(std::uint64_t offset, std::uint64_t bytes) {
  if (const auto after = holes_.find(offset + bytes); after != holes_.end()) {
    bytes += after->second;
    removeHole(after->first, after->second);
  }
  if (auto before = holes_.lower_bound(offset); before != holes_.begin()) {
    const auto [start, length] = *--before;
    if (start + length == offset) {
      removeHole(start, length);
      offset = start;
      bytes += length;
    }
  }
  if (offset + bytes == top_) {
    top_ = offset;
  } else {
    addHole(offset, bytes);
  }
}

void BestFitHeap::addHole(std::uint64_t offset, std::uint64_t bytes) {
  holes_[offset] = bytes;
  bySize_.emplace(bytes, offset);
}

void BestFitHeap::removeHole(std::uint64_t offset, std::uint64_t bytes) {
  holes_.erase(offset);
  bySize_.erase({bytes, offset});
}

}  // namespace gesso
