#include "engine/memory/slab_store.h"

#include <algorithm>

namespace gesso {

void SlabStore::add(const Slab& layout) {
  Tensor memory = backend_.slab(layout.bytes);
  Held& slab = slabs_[layout.name()] = {layout, std::move(memory)};
  for (std::size_t i = 0; i < layout.places.size(); ++i)
    residents_[layout.places[i].key] = {&slab, i};
  bytes_ += layout.bytes;
}

Tensor SlabStore::placeOf(const std::string& key) const {
  const auto found = residents_.find(key);
  if (found == residents_.end()) return {};
  const Held& slab = *found->second.slab;
  const std::vector<Slab::Place>& places = slab.layout.places;
  const std::size_t next = found->second.place + 1;
  const std::uint64_t start = places[found->second.place].offset;
  const std::uint64_t end = next < places.size() ? places[next].offset : slab.layout.bytes;
  return ops::bytesIn(slab.memory, start, end - start);
}

void SlabStore::fill(const std::string& key, Tensor weight, std::string name) {
  Resident& resident = residents_.at(key);
  resident.weight = std::move(weight);
  resident.slab->layout.places[resident.place].isFilled = true;
  resident.slab->lastUse = ++uses_;
  if (resident.slab->name.empty()) resident.slab->name = std::move(name);
}

Tensor SlabStore::use(const std::string& key) {
  const auto found = residents_.find(key);
  if (found == residents_.end()) return {};
  found->second.slab->lastUse = ++uses_;
  return found->second.weight;
}

std::optional<SlabStore::Freed> SlabStore::free(const std::string& key) {
  const auto found = residents_.find(key);
  if (found == residents_.end()) return std::nullopt;
  const auto taken = slabs_.extract(found->second.slab->layout.name());
  const Held& slab = taken.mapped();
  Freed freed{slab.layout.file, slab.name};
  for (const Slab::Place& place : slab.layout.places) {
    residents_.erase(place.key);
    if (place.isFilled) freed.weightBytes += place.bytes;
  }
  bytes_ -= slab.layout.bytes;
  return freed;
}

void SlabStore::freeUnfilled() {
  std::vector<std::string> unfilled;
  for (const auto& [name, slab] : slabs_) {
    if (std::ranges::none_of(slab.layout.places, &Slab::Place::isFilled)) unfilled.push_back(name);
  }
  for (const std::string& name : unfilled) free(name);
}

std::vector<Slab> SlabStore::slabs() const {
  std::vector<Slab> layouts;
  layouts.reserve(slabs_.size());
  for (const auto& [name, slab] : slabs_) layouts.push_back(slab.layout);
  std::ranges::sort(layouts, std::greater(),
                    [&](const Slab& slab) { return slabs_.at(slab.name()).lastUse; });
  return layouts;
}

}  // namespace gesso
