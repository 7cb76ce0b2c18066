#pragma once

#include <functional>

#include "engine/sampling/mix.h"
#include "engine/sampling/samplers.h"

namespace gesso {

// The clean latent, as the model sees it from a noisy one.
struct Estimate {
  Tensor guided;
  Tensor negative;  // Only for the CFG++ samplers.
};

// A run's noise levels as its solver sees them.
class SolverLevels {
 public:
  SolverLevels() = default;
  SolverLevels(const Sampler& sampler, bool isRectified, std::vector<float> sigmas);

  std::span<const float> sigmas() const { return own_; }
  // Whether x is still (1 − σ) · clean + σ · noise to the solver.
  bool isRectified() const { return isRectified_ && !isConverted_; }
  // The model's x is the solver's times this.
  double signalAt(double level) const { return isConverted_ ? 1 / (1 + level) : 1; }
  double fromModel(double sigma) const;
  float toModel(double level) const;

 private:
  bool isRectified_ = false;
  bool isConverted_ = false;
  std::vector<float> model_;
  std::vector<float> own_;
};

// All that a solver has while it takes one step. What it asks for may depend on the sigmas and the
// options but on no tensor's values, so that a run can be rehearsed with undefined tensors.
class Step {
 public:
  struct Services {
    std::function<Estimate(const Tensor& x, float sigma)> estimate;
    std::function<Tensor(float from, float to)> noise;
  };

  Step(const Sampler& sampler, const SolverLevels& levels, std::size_t index, const Tensor& x,
       std::vector<Tensor>& history, const Services& services)
      : sampler(sampler),
        options(sampler.options),
        levels(levels),
        sigmas(levels.sigmas()),
        index(index),
        from(sigmas[index]),
        to(sigmas[index + 1]),
        x(Mix(x) / levels.signalAt(from)),
        history_(history),
        services_(services) {}

  const Sampler& sampler;
  const SamplerOptions& options;
  const SolverLevels& levels;
  const std::span<const float> sigmas;
  const std::size_t index;
  const double from;
  const double to;
  const Mix x;

  // The level that many steps ago.
  double before(std::size_t steps) const { return sigmas[index - steps]; }

  Mix denoise(const Mix& noisy, double sigma);
  // What the noise in that latent is measured from: the same estimate, or the negative prompt's.
  const Mix& anchor() const { return anchor_; }
  // The step's first estimate.
  const Tensor& shown() const { return shown_; }

  // Fresh noise with this deviation, for the way between two levels. None if it is turned off.
  Mix noise(double deviation, double start, double end) const;
  Mix noise(double deviation) const { return noise(deviation, from, to); }

  // What earlier steps left, newest first. It is all of a solver's state, and is saved with x.
  std::size_t remembered() const { return history_.size(); }
  Mix past(std::size_t place) const { return Mix(history_.at(place)); }
  void remember(const Mix& value, std::size_t most);
  Mix takeNewest();

 private:
  std::vector<Tensor>& history_;
  const Services& services_;
  Mix anchor_;
  Tensor shown_;
};

}  // namespace gesso
