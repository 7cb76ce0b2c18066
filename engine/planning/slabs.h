#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

// Weights that stay on a device live in slabs, apart from activations. A slab is one allocation,
// which is made before its node starts and is only ever freed whole, so no order of loading and
// evicting can leave a hole.
namespace gesso {

struct Holding {
  std::string key;
  std::string file;
  std::uint64_t bytes = 0;
};

struct Slab {
  struct Place {
    std::string key;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    bool isFilled = false;  // A weight is loaded at its first use, which may never come.
  };

  // A weight has at most one place, so no two slabs have the same.
  const std::string& name() const { return places.front().key; }

  std::string file;  // Of all its weights, so that a model can be unloaded by itself.
  std::uint64_t bytes = 0;
  std::vector<Place> places;
};

struct SlabSizes {
  std::uint64_t usualBytes = 0;
  std::uint64_t granuleBytes = 1;  // The device gives memory in multiples of this.
};

// Slabs for weights of one file, which are in the order of their use. Each gets weights from all
// along that order, so whichever slab is evicted, what must then be streamed is evenly spread.
std::vector<Slab> layOutSlabs(std::span<const Holding> weights, SlabSizes sizes);

std::uint64_t bytesOf(std::span<const Slab> slabs);

}  // namespace gesso
