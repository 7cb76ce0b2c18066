#pragma once

#include <optional>

#include "engine/sampling/denoiser.h"

namespace gesso {

struct LatentFormat {
  std::int64_t channels = 4;
  double scale = 1;  // From a VAE's latent to the model's.
  // A convolution from the model's latent to rough RGB, for previews: [3, channels, side, side].
  std::vector<float> previewKernel;
  std::int64_t previewSide = 1;
  std::vector<float> previewOffset{0, 0, 0};
  std::string previewDecoder;  // How a tiny decoder's name starts, under vae_approx: "taesd".
};

// What the network was trained to output.
enum class Prediction : std::uint8_t { Noise, Velocity };

// Si et al., 2023: gains for the backbone and the skip connections of a UNet's two widest stages.
struct FreeU {
  double backbone1 = 1;
  double backbone2 = 1;
  double skip1 = 1;
  double skip2 = 1;
  bool followsFeatures = false;  // Version 2.
};

// What a MODEL wire carries. It is only handles and settings, so a node changes a copy.
struct DiffusionModel {
  std::shared_ptr<const Denoiser> denoiser;
  NoiseSchedule schedule;
  Prediction prediction = Prediction::Noise;
  LatentFormat format;

  WeightPatches patches;

  std::optional<FreeU> freeU;
};

}  // namespace gesso
