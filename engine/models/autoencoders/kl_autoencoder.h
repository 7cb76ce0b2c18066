#pragma once

#include <optional>

#include "engine/models/autoencoders/autoencoder.h"
#include "engine/models/autoencoders/vae_coder.h"

namespace gesso {

// The 2-D VAE of Rombach et al., 2022. Its decoder may have the layers along time of Blattmann et
// al., 2023. One with a batch norm packs each square of 2×2 cells into a cell, and standardises it.
class KlAutoencoder final : public Autoencoder {
 public:
  KlAutoencoder(const WeightSource& source, std::int64_t groups);

  const WeightGroup& weights() const override { return weights_; }
  std::int64_t latentChannels() const override {
    return decoder_.inChannels() * packing() * packing();
  }
  LatentScales scales() const override { return {decoder_.scale() * packing()}; }
  bool blendsFrames() const override { return decoder_.mixesFrames(); }
  bool hasEncoder() const override { return encoder_.has_value(); }

  Tensor decode(RunContext& run, const Tensor& latent) const override;
  Tensor encode(RunContext& run, const Tensor& pixels) const override;

 private:
  std::int64_t packing() const { return statistics_.empty() ? 1 : 2; }
  // The batch norm's mean and deviation of each channel, on the host.
  std::pair<Tensor, Tensor> statistics(RunContext& run) const;

  VaeCoder decoder_;
  std::optional<VaeCoder> encoder_;
  std::optional<Standalone<Linear>> beforeDecoder_;
  std::optional<Standalone<Linear>> afterEncoder_;
  WeightGroup statistics_;  // Means and variances, if it has a batch norm.
  WeightGroup weights_;
};

}  // namespace gesso
