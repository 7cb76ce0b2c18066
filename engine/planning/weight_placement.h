#pragma once

#include <map>
#include <string_view>

#include "engine/planning/replay.h"
#include "engine/planning/slabs.h"

namespace gesso {

// Where one node's weights are to be: in slabs that the device has, in new ones, or streamed. At
// first every weight stays.
class WeightPlacement {
 public:
  // Takes out of `slabs` those that hold a weight of the node.
  WeightPlacement(const NodeTrace& trace, const Target& target, std::vector<Slab>& slabs);

  const std::vector<Stay>& stays() const { return stays_; }
  // Whether it uses any weight more than once, as a sampler does.
  bool repeats() const;
  // With the node's slabs, and no others.
  std::uint64_t peakBytes() const { return peakWith(stays_); }

  // Streams the weights that are used once and have no place, which costs nothing, and names them.
  std::vector<std::size_t> streamThoseUsedOnce();
  // Gives up slabs and streams weights, as few as let the node fit. Gives those slabs.
  std::vector<Slab> shrinkTo(std::uint64_t budgetBytes);
  // For a weight that has no place in an old slab.
  void setStay(std::size_t weight, Stay stay) { stays_[weight] = stay; }

  std::vector<Slab> newSlabs() const { return newSlabsFor(stays_); }
  // Old and new, as they are once the node has run.
  std::vector<Slab> slabsAfterwards() const;

 private:
  std::vector<Slab> newSlabsFor(const std::vector<Stay>& stays) const;
  std::uint64_t peakWith(const std::vector<Stay>& stays) const;
  double worthOf(const Slab& slab) const;
  Slab giveUpLastSlab();

  const NodeTrace& trace_;
  const Target& target_;
  std::map<std::string_view, std::size_t> indices_;  // Of the trace's weights, by key.
  std::vector<double> uses_;
  SlabSizes sizes_;
  std::vector<Slab> oldSlabs_;
  std::vector<bool> isPlaced_;  // In one of those.
  std::vector<Stay> stays_;
};

}  // namespace gesso
