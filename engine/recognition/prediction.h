#pragma once

#include <cstdint>

// How a model was trained, as far as its files may say.
namespace gesso {

// What the network was trained to output.
enum class Prediction : std::uint8_t {
  Noise,
  Velocity,
  Edm,          // Karras et al., 2022: the velocity, negated.
  Consistency,  // Luo et al., 2023.
  Clean,
  CleanFromUnscaled,  // The same, from an input that is not scaled.
  Flow,
  Rectified,  // Liu et al., 2022: noise − clean, from x = (1 − σ) · clean + σ · noise.
  // Two kinds that turn one picture into another, on a rectified schedule and with no noise added.
  Difference,     // The input less the result.
  InvertedClean,  // 1 − the result.
};

// The noise added at each of a model's 1,000 training timesteps.
struct Betas {
  double first = 0;
  double last = 0;
  bool linearInRoot = true;  // Otherwise they are themselves linear.
  bool zeroTerminalSnr = false;
};

}  // namespace gesso
