#pragma once

#include "engine/sampling/denoiser.h"

namespace gesso {

// A model with a LoRA. The model itself is untouched, and shares its weights with this.
class AdaptedDenoiser final : public Denoiser {
 public:
  AdaptedDenoiser(std::shared_ptr<const Denoiser> model, AppliedAdapter adapter)
      : model_(std::move(model)), adapter_(std::move(adapter)) {}

  const NoiseSchedule& schedule() const override { return model_->schedule(); }
  const LatentFormat& latentFormat() const override { return model_->latentFormat(); }

  Predictor prepare(RunContext& run, std::span<const Conditioning> prompts) const override {
    RunContext adapted = run.with(adapter_);
    return [this, predict = model_->prepare(adapted, prompts)](RunContext& stepRun, const Tensor& x,
                                                               float sigma) {
      RunContext adaptedStep = stepRun.with(adapter_);
      return predict(adaptedStep, x, sigma);
    };
  }

 private:
  std::shared_ptr<const Denoiser> model_;
  AppliedAdapter adapter_;
};

}  // namespace gesso
