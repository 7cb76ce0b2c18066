#pragma once

#include <optional>

#include "engine/models/autoencoders/autoencoder.h"

// Whole batches through a VAE, from the host to the host, in tiles only if they are asked for.
// Pixels are [batch, height, width, 3 or 4] from 0 to 1, and latents [batch, channels, height,
// width]. Each throws a bad-input Error if what it is given does not suit the VAE.
namespace gesso {

// Tiles that the user asked for, in pixels. As in ComfyUI, the result is the mean of three passes,
// with square, wide and tall tiles. A VAE with a time axis has only the first.
struct VaeTiles {
  std::int64_t size = 512;
  std::int64_t overlap = 64;
};

// Crops about the centre to a multiple of the VAE's scale, and ignores alpha unless the VAE reads
// it; then a picture without any is opaque. A VAE with a time axis takes each run of `frames` as
// one video, and leaves out the last frames if they fill no cell.
Tensor encodePictures(RunContext& run, const Autoencoder& vae, const Tensor& pixels,
                      const std::optional<VaeTiles>& tiles = {}, std::int64_t frames = 1);

// Each run of `frames` latents is one video. With 0, they are stills to a VAE with a time axis, and
// one video to a VAE that blends frames.
Tensor decodePictures(RunContext& run, const Autoencoder& vae, const Tensor& latents,
                      const std::optional<VaeTiles>& tiles = {}, std::int64_t frames = 0);

}  // namespace gesso
