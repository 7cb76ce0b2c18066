#include "tests/allocator/stand_in_card.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace gesso::test {

// Never destroyed, since LibTorch's allocator outlives main().
StandInCard& StandInCard::instance() {
  static auto* const card = new StandInCard;
  return *card;
}

std::uintptr_t StandInCard::reserve(std::uint64_t bytes) {
  constexpr std::uint64_t alignment = 2 << 20;
  return std::exchange(nextAddress_, nextAddress_ + (bytes / alignment + 1) * alignment);
}

bool StandInCard::take(std::uint64_t bytes) {
  if (heldBytes_ + bytes > totalBytes) return false;
  peaks_.heldBytes = std::max(peaks_.heldBytes, heldBytes_ += bytes);
  return true;
}

std::uint64_t StandInCard::removeUnit(std::uintptr_t start) {
  const Unit unit = units_.at(start);
  if (unit.tensors != 0) throw std::logic_error("Memory was given back with a tensor in it.");
  units_.erase(start);
  return unit.bytes;
}

void StandInCard::use(std::uintptr_t start, std::uint64_t bytes, int change) {
  for (auto entry = std::prev(units_.upper_bound(start));
       entry != units_.end() && entry->first < start + bytes; ++entry) {
    Unit& unit = entry->second;
    if (unit.tensors == 0) occupiedBytes_ += unit.bytes;
    unit.tensors += change;
    if (unit.tensors == 0) occupiedBytes_ -= unit.bytes;
  }
  tensorBytes_ = change > 0 ? tensorBytes_ + bytes : tensorBytes_ - bytes;
  const std::uint64_t strandedBytes = occupiedBytes_ - tensorBytes_;
  peaks_.mostStrandedBytes = std::max(peaks_.mostStrandedBytes, strandedBytes);
  if (occupiedBytes_ <= peaks_.occupiedBytes) return;
  peaks_.occupiedBytes = occupiedBytes_;
  peaks_.strandedBytes = strandedBytes;
}

// What an earlier job left counts only if it is still held now, or was while more was taken.
StandInCard::Peaks StandInCard::takePeaks() {
  peaks_.heldBytes = std::max(peaks_.heldBytes, heldBytes_);
  return std::exchange(peaks_, {});
}

}  // namespace gesso::test
