#pragma once

#include <optional>

#include "engine/models/vae/vae_coder.h"

namespace gesso {

class Vae {
 public:
  static constexpr Precision precision = Precision::HalfWithFullRange;

  Vae(const WeightSource& source, std::int64_t groups);

  std::int64_t latentChannels() const { return decoder_.inChannels(); }
  std::int64_t scale() const { return decoder_.scale(); }
  // Throws an Error if the file has only a decoder.
  void requireEncoder() const;

  // Latents are [batch, channels, height, width] and pixels [batch, height, width, 3], from about
  // −1 to 1. Results are on the compute device.
  Tensor decode(RunContext& run, const Tensor& latent) const;
  // The mean of the latent's distribution.
  Tensor encode(RunContext& run, const Tensor& pixels) const;

 private:
  VaeCoder decoder_;
  std::optional<VaeCoder> encoder_;
  std::optional<Standalone<Linear>> beforeDecoder_;
  std::optional<Standalone<Linear>> afterEncoder_;
};

}  // namespace gesso
