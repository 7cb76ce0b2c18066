#include "engine/planning/slabs.h"

#include <algorithm>
#include <numeric>

namespace gesso {
namespace {

std::uint64_t roundedUp(std::uint64_t bytes, std::uint64_t step) {
  return (bytes + step - 1) / step * step;
}

// The host's budget counts a lone number as nothing, but it needs a place too.
std::uint64_t placeBytesOf(const Holding& weight) {
  return std::max<std::uint64_t>(weight.bytes, 64);
}

void append(Slab& slab, const Holding& weight) {
  slab.places.push_back({weight.key, slab.bytes, weight.bytes});
  slab.bytes += placeBytesOf(weight);
}

}  // namespace

std::vector<Slab> layOutSlabs(std::span<const Holding> weights, SlabSizes sizes) {
  if (weights.empty()) return {};
  const std::uint64_t granule = sizes.granuleBytes;
  const std::uint64_t usual = std::max<std::uint64_t>(sizes.usualBytes, 1);
  const std::uint64_t total = std::transform_reduce(weights.begin(), weights.end(),
                                                    std::uint64_t{0}, std::plus(), placeBytesOf);
  std::vector slabs(std::min<std::size_t>(roundedUp(total, usual) / usual, weights.size()),
                    Slab{weights.front().file});
  const auto smallest = [&]() -> Slab& {
    return *std::ranges::min_element(slabs, {}, &Slab::bytes);
  };
  for (const Holding& weight : weights) {
    if (placeBytesOf(weight) >= granule) append(smallest(), weight);
  }
  // Small weights fill what rounding up would waste.
  for (const Holding& weight : weights) {
    if (placeBytesOf(weight) >= granule) continue;
    const auto roomy = std::ranges::find_if(slabs, [&](const Slab& slab) {
      return slab.bytes + placeBytesOf(weight) <= roundedUp(slab.bytes, granule);
    });
    append(roomy != slabs.end() ? *roomy : smallest(), weight);
  }
  std::erase_if(slabs, [](const Slab& slab) { return slab.places.empty(); });
  for (Slab& slab : slabs) slab.bytes = roundedUp(slab.bytes, granule);
  return slabs;
}

std::uint64_t bytesOf(std::span<const Slab> slabs) {
  return std::transform_reduce(slabs.begin(), slabs.end(), std::uint64_t{0}, std::plus(),
                               [](const Slab& slab) { return slab.bytes; });
}

}  // namespace gesso
