#pragma once

#include <span>
#include <vector>

namespace gesso {

// The noise levels that a model was trained at, and the map between them and its timesteps.
// The arithmetic is fp32 in ComfyUI's order: a sigma halfway between two timesteps must round to
// the same one.
class NoiseSchedule {
 public:
  // Betas that are linear in their square root. Stable Diffusion's run from 0.00085 to 0.012.
  static NoiseSchedule scaledLinear(double firstBeta, double lastBeta, int timesteps);

  // By timestep, rising.
  std::span<const float> sigmas() const { return sigmas_; }
  float lowestSigma() const { return sigmas_.front(); }
  float highestSigma() const { return sigmas_.back(); }

  // Interpolated in log σ.
  std::vector<float> sigmasAt(std::span<const float> timesteps) const;
  int nearestTimestep(float sigma) const;

 private:
  std::vector<float> sigmas_;
  std::vector<float> logSigmas_;
};

}  // namespace gesso
