#pragma once

#include "engine/models/layers/feed_forward.h"
#include "engine/models/patches/control_patch.h"

namespace gesso::qwen_image {

// DiffSynth-Studio's block-wise ControlNet: after each of the model's blocks, a small perceptron of
// the picture's tokens and the hint's is added to the picture's.
class BlockwiseControl final : public ControlPatch,
                               public std::enable_shared_from_this<BlockwiseControl> {
 public:
  explicit BlockwiseControl(const WeightSource& source);

  const WeightGroup& weights() const override { return weights_; }
  // One that inpaints has a channel for the mask, after the latent's.
  Reads reads() const override { return hintChannels_ % 2 == 1 ? Reads::Mask : Reads::Picture; }
  bool fits(const Denoiser& denoiser) const override;
  std::shared_ptr<const SitePatch> following(const Denoiser& denoiser,
                                             PatchHints hints) const override;

 private:
  class Applied;

  class Layer {
   public:
    Layer(const WeightSource& source, std::int64_t width);
    Tensor forward(const Lease& lease, const Tensor& x, const Tensor& hint) const;

   private:
    RmsNorm imageNorm_;
    RmsNorm hintNorm_;
    Perceptron perceptron_;
  };

  Precision precision_;
  std::int64_t width_;
  std::int64_t hintChannels_;
  Standalone<Linear> hintInput_;
  std::vector<Standalone<Layer>> layers_;
  WeightGroup weights_;
};

}  // namespace gesso::qwen_image
