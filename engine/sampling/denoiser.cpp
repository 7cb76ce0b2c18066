#include "engine/sampling/denoiser.h"

#include "engine/ops/arithmetic.h"

namespace gesso {

PassInput PassInput::at(Tensor x, float sigma, double timestep) {
  const Device device = x.device();
  return {.x = std::move(x),
          .sigma = sigma,
          .timestep = timestep,
          .sigmaOnDevice = ops::number(sigma, device),
          .timestepOnDevice = ops::number(timestep, device)};
}

}  // namespace gesso
