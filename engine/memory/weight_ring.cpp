#include "engine/memory/weight_ring.h"

#include <algorithm>

namespace gesso {

WeightRing::WeightRing(Backend& backend, WeightReader& reader, std::uint64_t bytes)
    : backend_(backend),
      reader_(reader),
      ring_(ops::buffer(bytes, backend.compute().device)),
      stream_(backend.compute().device) {
  holdCopies();  // Work that is still queued may be using the memory that the ring was given.
}

bool WeightRing::tryFill(const std::string& key, const WeightDescription& weight) {
  Slot slot{.key = key, .bytes = storedBytesOf(weight), .fromDisk = !reader_.holds(key)};
  slot.offset = head_ + slot.bytes <= bytes() ? head_ : 0;
  const auto overlaps = [&](const Slot& other) {
    return other.offset < slot.offset + slot.bytes && slot.offset < other.offset + other.bytes;
  };
  if (slot.bytes > bytes() || std::ranges::any_of(coming_, overlaps)) return false;
  for (const Slot& old : retired_) {
    if (!overlaps(old)) continue;
    stream_.copiesWaitFor(old.consumed);
    if (old.staged) CopyStream::hostWaitsFor(old.filled);
  }
  std::erase_if(retired_, overlaps);

  const Tensor kept = reader_.hostCopy(key, weight);
  slot.staged = !kept.defined() || slot.bytes < WeightReader::smallestPinnedBytes;
  if (slot.staged && !staging_.defined()) staging_ = backend_.pinnedBuffer(bytes());
  const Tensor source = slot.staged ? ops::bytesIn(staging_, slot.offset, slot.bytes) : kept;
  if (!kept.defined()) {
    reader_.read(weight, source);
  } else if (slot.staged) {
    ops::copyBytes(source, kept);
  }
  stream_.copy(ops::bytesIn(ring_, slot.offset, slot.bytes), source);
  slot.filled = stream_.markCopies();
  head_ = slot.offset + slot.bytes;
  coming_.push_back(std::move(slot));
  return true;
}

bool WeightRing::skipTo(const std::string& key) {
  while (!coming_.empty() && coming_.front().key != key) retireFirst();
  return !coming_.empty();
}

Tensor WeightRing::takeFirst(const WeightDescription& weight, const WeightLayout& layout,
                             const Tensor& place) {
  const Slot& slot = coming_.front();
  stream_.computingWaitsFor(slot.filled);
  Tensor prepared =
      prepareFromStored(weight, ops::bytesIn(ring_, slot.offset, slot.bytes), layout, place);
  retireFirst();
  return prepared;
}

void WeightRing::retireFirst() {
  coming_.front().consumed = stream_.markComputing();
  retired_.push_back(std::move(coming_.front()));
  coming_.pop_front();
}

}  // namespace gesso
