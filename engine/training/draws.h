#pragma once

#include <cstdint>

#include "engine/training/training_set.h"

namespace gesso {

// All that is random in training, as a function of the seed and of how many draws came before. So
// there is no generator to save, and nothing else that a run does can disturb it.
class Draws {
 public:
  struct Draw {
    const TrainingExample& example;
    const Tensor& latent;
    std::size_t timestep;
    std::uint64_t noiseSeed;
  };

  // The set outlives it. Sets of one run take different streams.
  Draws(const TrainingSet& set, std::uint64_t seed, std::uint64_t stream);

  Draw at(std::uint64_t index, std::size_t timesteps);

 private:
  const TrainingSet& set_;
  std::uint64_t seed_;
  std::vector<std::size_t> unshuffled_;
  std::vector<std::size_t> order_;   // Of one pass over the set,
  std::uint64_t pass_ = UINT64_MAX;  // this one.
};

}  // namespace gesso
