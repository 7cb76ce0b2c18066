#include "engine/sampling/diffusion_model.h"

#include <cmath>

#include "engine/ops/arithmetic.h"

namespace gesso {

Tensor DiffusionModel::noised(const Tensor& clean, const Tensor& noise, double sigma) const {
  if (isNoiseless()) return clean;
  return ops::addScaled(isRectified() ? clean * (1 - sigma) : clean, noise, sigma);
}

Scalings DiffusionModel::scalingsAt(float sigma) const {
  const double level = sigma;
  const double input = 1 / std::hypot(level, dataDeviation);
  const double signal = dataDeviation * input;
  switch (prediction) {
    case Prediction::Noise:
      break;
    case Prediction::Velocity:
      return {input, signal * signal, -level * signal};
    case Prediction::Edm:
      return {input, signal * signal, level * signal};
    case Prediction::Consistency: {
      const double time = 10.0 * schedule.timestepAt(sigma);
      const double norm = std::hypot(time, 0.5);
      return {input, time / norm + 0.25 / (norm * norm), -level * time / norm};
    }
    case Prediction::Clean:
      return {input, 0, 1};
    case Prediction::CleanFromUnscaled:
    case Prediction::InvertedClean:
      return {1, 0, 1};
    case Prediction::Difference:
      return {1, 1, -1};
    case Prediction::Rectified:
      return {1, 1, -level};
    case Prediction::Flow:
      return {1 / (level + 1), 1 / (level + 1), -level / (level + 1)};
  }
  return {input, 1, -level};
}

}  // namespace gesso
