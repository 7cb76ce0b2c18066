#pragma once

#include <string>
#include <string_view>

#include "engine/ops/tensor.h"

namespace gesso {

// PyTorch's generator, so that a seed gives the noise that it gives in ComfyUI. The CPU's and a
// GPU's differ.
class NoiseGenerator {
 public:
  NoiseGenerator(std::uint64_t seed, Device device);
  NoiseGenerator(const NoiseGenerator&) = delete;
  NoiseGenerator& operator=(const NoiseGenerator&) = delete;
  ~NoiseGenerator();

  // Standard normal, in fp32.
  Tensor normal(const Shape& shape);
  // Exponential with a mean of 1, in fp32.
  Tensor exponential(const Shape& shape);

  // Where it is in its sequence, for a generator on the same kind of device.
  std::string position() const;
  void moveTo(std::string_view position);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gesso
