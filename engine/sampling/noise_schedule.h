#pragma once

#include <span>
#include <vector>

namespace gesso {

// The noise added at each of a model's 1,000 training timesteps.
struct Betas {
  double first = 0;
  double last = 0;
  bool linearInRoot = true;  // Otherwise they are themselves linear.
  bool zeroTerminalSnr = false;
};

// A stretch of a model's whole range of noise, not of a run's steps: 0 is the noisiest.
struct NoiseRange {
  double start = 0;
  double end = 1;
};

// The noise levels that a model was trained at, and the map between them and its timesteps.
// The arithmetic is fp32 in ComfyUI's order: a sigma halfway between two timesteps must round to
// the same one.
class NoiseSchedule {
 public:
  explicit NoiseSchedule(const Betas& betas);

  // By timestep, rising.
  std::span<const float> sigmas() const { return sigmas_; }
  float lowestSigma() const { return sigmas_.front(); }
  float highestSigma() const { return sigmas_.back(); }

  // Interpolated in log σ.
  std::vector<float> sigmasAt(std::span<const float> timesteps) const;
  int nearestTimestep(float sigma) const;

  double sigmaAtFraction(double fraction) const;
  bool isWithin(float sigma, const NoiseRange& range) const {
    return sigma <= sigmaAtFraction(range.start) && sigma >= sigmaAtFraction(range.end);
  }

 private:
  std::vector<float> sigmas_;
  std::vector<float> logSigmas_;
};

}  // namespace gesso
