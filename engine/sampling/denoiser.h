#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/memory/run_context.h"
#include "engine/sampling/noise_schedule.h"

namespace gesso {

// An encoded prompt, on the host.
struct Conditioning {
  Tensor hidden;  // [1, tokens, width]
};

struct LatentFormat {
  std::int64_t channels = 4;
  double scale = 1;  // From a VAE's latent to the model's.
  // A convolution from the model's latent to rough RGB, for previews: [3, channels, side, side].
  std::vector<float> previewKernel;
  std::int64_t previewSide = 1;
  std::vector<float> previewOffset{0, 0, 0};
};

// For each prompt, the clean latent that the model sees in `x` at noise level `sigma`.
// All are [batch, channels, height, width], in fp32 on the compute device.
using Predictor = std::function<std::vector<Tensor>(RunContext& run, const Tensor& x, float sigma)>;

// What a model family gives the samplers.
class Denoiser {
 public:
  Denoiser() = default;
  Denoiser(const Denoiser&) = delete;
  Denoiser& operator=(const Denoiser&) = delete;
  virtual ~Denoiser() = default;

  virtual const NoiseSchedule& schedule() const = 0;
  virtual const LatentFormat& latentFormat() const = 0;

  // Does the work that depends on the prompts alone, once for all steps. Throws an Error if they
  // were encoded for another model.
  virtual Predictor prepare(RunContext& run, std::span<const Conditioning> prompts) const = 0;
};

}  // namespace gesso
