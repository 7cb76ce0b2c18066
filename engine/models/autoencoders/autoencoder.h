#pragma once

#include "engine/core/error.h"
#include "engine/memory/run_context.h"
#include "engine/sampling/latent_scales.h"

namespace gesso {

// What a VAE wire carries: a network between pictures and latents. pictures.h takes whole batches
// through one.
class Autoencoder {
 public:
  static constexpr Precision precision = Precision::HalfWithFullRange;

  Autoencoder() = default;
  Autoencoder(const Autoencoder&) = delete;
  Autoencoder& operator=(const Autoencoder&) = delete;
  virtual ~Autoencoder() = default;

  // Those that can be merged and saved.
  virtual const WeightGroup& weights() const = 0;
  virtual std::int64_t latentChannels() const = 0;
  // 4 if its pictures have alpha.
  virtual std::int64_t pixelChannels() const { return 3; }
  virtual LatentScales scales() const = 0;
  // Whether it compresses a video along time. One that has a time axis may still run only stills.
  virtual bool takesVideos() const { return scales().hasTimeAxis(); }
  // Whether decode() blends neighbouring frames although its latents have no time axis.
  virtual bool blendsFrames() const { return false; }
  virtual bool hasEncoder() const { return true; }
  void requireEncoder() const {
    if (!hasEncoder()) throw badInput("This VAE has only a decoder. Use a complete one.");
  }

  // Latents are [frames, channels, height, width] and pixels [frames, height, width, channels],
  // from about −1 to 1. Both are on the host, and the plan may have the work between them done in
  // bands. If it takes videos, each call is a whole one, whose two counts of frames scales()
  // relates.
  virtual Tensor decode(RunContext& run, const Tensor& latent) const = 0;
  // The mean of the latent's distribution.
  virtual Tensor encode(RunContext& run, const Tensor& pixels) const = 0;
};

}  // namespace gesso
