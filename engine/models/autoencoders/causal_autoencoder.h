#pragma once

#include <optional>

#include "engine/models/autoencoders/autoencoder.h"
#include "engine/models/autoencoders/causal_coder.h"

namespace gesso {

// The causal 3-D VAE of Wan (Wan Team, 2025), with or without a shortcut around each level, and
// with or without alpha.
//
// It runs stills. A video's first frame has only zeros before it, so each convolution comes down to
// the last of its kernel's planes, and only that plane is read. A later frame would add the other
// planes' convolutions of the frames before it, and the resamplers' layers along time.
class CausalAutoencoder final : public Autoencoder {
 public:
  // The network lies under `prefix`, in the original names or diffusers'.
  CausalAutoencoder(const TensorFileHeader& file, const std::string& prefix);

  const WeightGroup& weights() const override { return weights_; }
  std::int64_t latentChannels() const override { return decoder_.inChannels(); }
  std::int64_t pixelChannels() const override { return decoder_.outChannels(); }
  LatentScales scales() const override {
    return {decoder_.pixelsPerCell(), hasTimeAxis_ ? decoder_.framesPerCell() : 1};
  }
  bool takesVideos() const override { return false; }
  bool hasEncoder() const override { return encoder_.has_value(); }

  Tensor decode(RunContext& run, const Tensor& latent) const override;
  Tensor encode(RunContext& run, const Tensor& pixels) const override;

 private:
  CausalAutoencoder(const WeightSource& source, bool hasTimeAxis);

  bool hasTimeAxis_;  // One that was made for stills alone has kernels of a single plane.
  CausalCoder decoder_;
  Standalone<Linear> beforeDecoder_;
  std::optional<CausalCoder> encoder_;
  std::optional<Standalone<Linear>> afterEncoder_;
  WeightGroup weights_;
};

}  // namespace gesso
