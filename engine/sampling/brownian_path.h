#pragma once

#include <cstdint>
#include <vector>

namespace gesso {

// One draw of standard normal noise, and its weight in a sum.
struct WeightedDraw {
  std::uint32_t seed = 0;
  double weight = 0;
};

// The path that torchsde's BrownianTree gives for a seed, between two noise levels. The tree halves
// its span again and again, on a grid of millionths, and each half has a seed of its own, so any
// part of the path can be made with no memory of the rest.
class BrownianPath {
 public:
  BrownianPath(std::uint64_t seed, double lowest, double highest)
      : seed_(seed), lowest_(lowest), highest_(highest) {}

  // The change from one level to another, scaled to a variance of 1. It has at least one draw.
  std::vector<WeightedDraw> change(float from, float to) const;

 private:
  std::uint64_t seed_;
  double lowest_;
  double highest_;
};

}  // namespace gesso
