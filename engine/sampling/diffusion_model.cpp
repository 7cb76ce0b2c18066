#include "engine/sampling/diffusion_model.h"

#include <cmath>

#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/reduction.h"

namespace gesso {
namespace {

Tensor byChannel(const std::vector<float>& values) {
  return ops::fromValues(values, {1, -1, 1, 1});
}

}  // namespace

bool isAllZero(const Tensor& latent) {
  const Tensor most = ops::largest(latent, {0, 1, 2, 3});
  const Tensor least = ops::smallest(latent, {0, 1, 2, 3});
  return DryRun::isActive() || (ops::toFloats(most)[0] == 0 && ops::toFloats(least)[0] == 0);
}

Tensor LatentFormat::toModel(const Tensor& latent) const {
  if (means.empty()) return latent * scale;
  const double factor = isAllZero(latent) ? 0 : scale;
  return (latent - byChannel(means)) * factor / byChannel(deviations);
}

Tensor LatentFormat::toVae(const Tensor& latent) const {
  if (means.empty()) return latent / scale;
  return latent * byChannel(deviations) / scale + byChannel(means);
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
      return {1, 0, 1};
    case Prediction::Flow:
      return {1 / (level + 1), 1 / (level + 1), -level / (level + 1)};
  }
  return {input, 1, -level};
}

}  // namespace gesso
