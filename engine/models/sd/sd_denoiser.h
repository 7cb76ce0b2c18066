#pragma once

#include "engine/models/sd/unet.h"
#include "engine/sampling/denoiser.h"

namespace gesso::sd {

// What the UNet was trained to output.
enum class Prediction : std::uint8_t { Noise, Velocity };

class SdDenoiser final : public Denoiser {
 public:
  SdDenoiser(UNet unet, Prediction prediction, NoiseSchedule schedule, LatentFormat format);

  const UNet& unet() const { return unet_; }
  const NoiseSchedule& schedule() const override { return schedule_; }
  const LatentFormat& latentFormat() const override { return format_; }
  Predictor prepare(RunContext& run, std::span<const Conditioning> prompts) const override;

 private:
  // Prompts that go through the UNet together.
  struct Pass {
    PromptKeys keys;
    std::int64_t prompts = 0;
  };

  Pass preparePass(RunContext& run, std::span<const Conditioning> prompts) const;
  std::vector<Tensor> predict(RunContext& run, std::span<const Pass> passes, const Tensor& x,
                              float sigma) const;

  UNet unet_;
  Prediction prediction_;
  NoiseSchedule schedule_;
  LatentFormat format_;
};

}  // namespace gesso::sd
