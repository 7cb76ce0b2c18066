#pragma once

#include "engine/families/qwen_image/qwen_image_denoiser.h"

namespace gesso::qwen_image {

// A few blocks like the model's, which see the hint as a latent. What each gives is added after
// some of the model's own.
class ControlNet : public ControlNetwork {
 public:
  // Nothing if it does not fit `steered`.
  virtual mmdit::ControlPass prepare(RunContext& run, const Control& control,
                                     const PassSetup& setup,
                                     const QwenImageDenoiser& steered) const = 0;
};

// InstantX's. It embeds the text, the time and the latent by itself, and each output serves a run
// of the model's blocks.
class InstantXControlNet final : public ControlNet {
 public:
  explicit InstantXControlNet(const WeightSource& source);

  const WeightGroup& weights() const override { return weights_; }
  bool inpaints() const override { return hintChannels_ > embedder_.latentChannels(); }
  mmdit::ControlPass prepare(RunContext& run, const Control& control, const PassSetup& setup,
                             const QwenImageDenoiser& steered) const override;

 private:
  Tensor hintPatches(RunContext& run, const Control& control, const PassSetup& setup) const;

  Embedder embedder_;
  std::int64_t hintChannels_;
  Standalone<Linear> hintInput_;
  std::vector<Block> blocks_;
  std::vector<Standalone<Linear>> outputs_;
  WeightGroup weights_;
};

// Alibaba PAI's. It starts from the model's own embeddings, and its outputs are spread evenly over
// the model's blocks.
class FunControlNet final : public ControlNet {
 public:
  explicit FunControlNet(const WeightSource& source);

  const WeightGroup& weights() const override { return weights_; }
  mmdit::ControlPass prepare(RunContext& run, const Control& control, const PassSetup& setup,
                             const QwenImageDenoiser& steered) const override;

 private:
  std::int64_t width_;
  std::int64_t hintChannels_;
  Standalone<Linear> hintInput_;
  Standalone<Linear> entry_;
  std::vector<Block> blocks_;
  std::vector<Standalone<Linear>> outputs_;
  WeightGroup weights_;
};

}  // namespace gesso::qwen_image
