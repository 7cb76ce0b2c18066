#include "engine/planning/weight_placement.h"

#include <algorithm>
#include <utility>

#include "engine/planning/streaming.h"

namespace gesso {
namespace {

// Smaller slabs let an eviction free closer to what is needed, but each wastes part of a granule.
SlabSizes slabSizesFor(const NodeTrace& trace, const Target& target) {
  constexpr std::uint64_t slabsInNode = 16;
  constexpr std::uint64_t fewestGranules = 32;
  std::uint64_t bytes = 0;
  for (const TracedWeight& weight : trace.weights) bytes += weight.bytes;
  const std::uint64_t granule = target.overhead.granuleBytes;
  return {std::max(bytes / slabsInNode, fewestGranules * granule), granule};
}

}  // namespace

WeightPlacement::WeightPlacement(const NodeTrace& trace, const Target& target,
                                 std::vector<Slab>& slabs)
    : trace_(trace),
      target_(target),
      uses_(leanestReplay(trace, target).loads),
      sizes_(slabSizesFor(trace, target)),
      isPlaced_(trace.weights.size()),
      stays_(trace.weights.size(), Stay::Loaded) {
  for (std::size_t i = 0; i < trace.weights.size(); ++i) indices_[trace.weights[i].key] = i;
  for (Slab& slab : std::exchange(slabs, {})) {
    bool isOwn = false;
    for (const Slab::Place& place : slab.places) {
      const auto found = indices_.find(place.key);
      if (found == indices_.end()) continue;
      isOwn = isPlaced_[found->second] = true;
      if (place.isFilled) stays_[found->second] = Stay::Present;
    }
    (isOwn ? oldSlabs_ : slabs).push_back(std::move(slab));
  }
}

bool WeightPlacement::repeats() const {
  return std::ranges::any_of(uses_, [](double uses) { return uses > 1; });
}

std::vector<std::size_t> WeightPlacement::streamThoseUsedOnce() {
  std::vector<std::size_t> streamed;
  for (std::size_t i = 0; i < stays_.size(); ++i) {
    if (isPlaced_[i] || uses_[i] > 1) continue;
    stays_[i] = Stay::Streamed;
    streamed.push_back(i);
  }
  return streamed;
}

std::vector<Slab> WeightPlacement::shrinkTo(std::uint64_t budgetBytes) {
  const auto fits = [&](const std::vector<Stay>& stays) { return peakWith(stays) <= budgetBytes; };
  const auto leanest = [&] {
    std::vector<Stay> stays = stays_;
    for (std::size_t i = 0; i < stays.size(); ++i) {
      if (!isPlaced_[i]) stays[i] = Stay::Streamed;
    }
    return stays;
  };
  std::ranges::stable_sort(oldSlabs_, std::greater(), [&](auto& slab) { return worthOf(slab); });
  std::vector<Slab> givenUp;
  while (!oldSlabs_.empty() && !fits(stays_)) {
    // Loading a slab's weights once more is better than streaming others for its idle part's sake.
    constexpr double worthKeeping = 0.9;
    if (worthOf(oldSlabs_.back()) >= worthKeeping && fits(leanest())) break;
    givenUp.push_back(giveUpLastSlab());
  }
  if (!fits(stays_)) stays_ = streamedToFit(trace_, stays_, leanest(), target_.rates, fits);
  return givenUp;
}

// The share of it that saves loads over and over. A node that repeats nothing values all its own.
double WeightPlacement::worthOf(const Slab& slab) const {
  const double fewestUses = repeats() ? 2 : 1;
  std::uint64_t usefulBytes = 0;
  std::uint64_t bytes = 0;
  for (const Slab::Place& place : slab.places) {
    const auto found = indices_.find(place.key);
    if (found != indices_.end() && uses_[found->second] >= fewestUses) usefulBytes += place.bytes;
    bytes += place.bytes;
  }
  return bytes == 0 ? 1 : static_cast<double>(usefulBytes) / static_cast<double>(bytes);
}

Slab WeightPlacement::giveUpLastSlab() {
  Slab slab = std::move(oldSlabs_.back());
  oldSlabs_.pop_back();
  for (const Slab::Place& place : slab.places) {
    const auto found = indices_.find(place.key);
    if (found == indices_.end()) continue;
    isPlaced_[found->second] = false;
    stays_[found->second] = uses_[found->second] > 1 ? Stay::Loaded : Stay::Streamed;
  }
  return slab;
}

// Weights that are used once are kept apart, since they are the first to go.
std::vector<Slab> WeightPlacement::newSlabsFor(const std::vector<Stay>& stays) const {
  std::map<std::pair<std::string_view, bool>, std::vector<Holding>> groups;
  for (std::size_t i = 0; i < stays.size(); ++i) {
    const TracedWeight& weight = trace_.weights[i];
    if (stays[i] == Stay::Loaded && !isPlaced_[i])
      groups[{weight.file, uses_[i] <= 1}].push_back({weight.key, weight.file, weight.bytes});
  }
  std::vector<Slab> slabs;
  for (const auto& [group, weights] : groups)
    std::ranges::move(layOutSlabs(weights, sizes_), std::back_inserter(slabs));
  return slabs;
}

std::uint64_t WeightPlacement::peakWith(const std::vector<Stay>& stays) const {
  return replay(trace_, stays, target_).peakBytes + bytesOf(oldSlabs_) +
         bytesOf(newSlabsFor(stays));
}

std::vector<Slab> WeightPlacement::slabsAfterwards() const {
  std::vector<Slab> slabs = newSlabs();
  slabs.insert(slabs.begin(), oldSlabs_.begin(), oldSlabs_.end());
  for (Slab& slab : slabs) {
    for (Slab::Place& place : slab.places) place.isFilled |= indices_.contains(place.key);
  }
  return slabs;
}

}  // namespace gesso
