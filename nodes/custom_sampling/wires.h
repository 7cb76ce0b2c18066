#pragma once

#include "nodes/sampling/sample.h"

namespace gesso {

// Noise levels. They are plain numbers, so a dry run knows them too.
struct Sigmas {
  std::vector<Tensor> tensors() const { return {ops::fromValues(levels, {std::ssize(levels)})}; }

  std::vector<float> levels;
};

template <>
inline constexpr const char* socketType<Sigmas> = "SIGMAS";
template <>
inline constexpr const char* socketType<Sampler> = "SAMPLER";
template <>
inline constexpr const char* socketType<Guider> = "GUIDER";
template <>
inline constexpr const char* socketType<Noise> = "NOISE";

}  // namespace gesso
