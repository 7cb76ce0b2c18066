#include "engine/training/draws.h"

namespace gesso {
namespace {

// Output number `index` of SplitMix64.
std::uint64_t mixed(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

}  // namespace

Draws::Draws(const TrainingSet& set, std::uint64_t seed, std::uint64_t stream)
    : set_(set), seed_(mixed(seed, stream)) {
  for (std::size_t i = 0; i < set.examples.size(); ++i)
    unshuffled_.insert(unshuffled_.end(), set.examples[i].repeats, i);
}

Draws::Draw Draws::at(std::uint64_t index, std::size_t timesteps) {
  enum Use : std::uint8_t { Order, Flip, Timestep, Noise };
  if (const std::uint64_t pass = index / unshuffled_.size(); pass != pass_) {
    pass_ = pass;
    order_ = unshuffled_;
    const std::uint64_t seed = mixed(mixed(seed_, Order), pass);
    for (std::size_t i = order_.size() - 1; i > 0; --i)
      std::swap(order_[i], order_[mixed(seed, i) % (i + 1)]);
  }
  const auto number = [&](Use use) { return mixed(mixed(seed_, use), index); };
  const TrainingExample& example = set_.examples[order_[index % order_.size()]];
  return {example, example.latents[number(Flip) % example.latents.size()],
          number(Timestep) % timesteps, number(Noise) >> 32};
}

}  // namespace gesso
