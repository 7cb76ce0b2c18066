#pragma once

#include <optional>

#include "engine/sampling/denoiser.h"

namespace gesso {

struct LatentFormat {
  std::int64_t channels = 4;
  double scale = 1;  // From a VAE's latent to the model's, once `shift` is taken away.
  double shift = 0;
  // A convolution from the model's latent to rough RGB, for previews: [3, channels, side, side].
  std::vector<float> previewKernel;
  std::int64_t previewSide = 1;
  std::vector<float> previewOffset{0, 0, 0};
  std::string previewDecoder;  // How a tiny decoder's name starts, under vae_approx: "taesd".
  // By channel, for a model that standardises a VAE's latent before it scales it.
  std::vector<float> means;
  std::vector<float> deviations;

  // On the host. An all-zero latent stands for no picture, and stays zero.
  Tensor toModel(const Tensor& latent) const;
  // The same with no exception for zeros.
  Tensor scaled(const Tensor& latent) const;
  Tensor toVae(const Tensor& latent) const;
};

// What the network was trained to output.
enum class Prediction : std::uint8_t {
  Noise,
  Velocity,
  Edm,          // Karras et al., 2022: the velocity, negated.
  Consistency,  // Luo et al., 2023.
  Clean,
  CleanFromUnscaled,  // The same, from an input that is not scaled.
  Flow,
  Rectified,  // Liu et al., 2022: noise − clean, from x = (1 − σ) · clean + σ · noise.
};

// At one noise level: the clean estimate is skip · x + output · network(input · x).
struct Scalings {
  double input = 1;
  double skip = 1;
  double output = 1;
};

// Its result has the shape and the device of its argument, and it does not wait for that device.
using LatentFunction = std::function<Tensor(const Tensor&)>;

// A guided estimate, and what it came from. The same holds for these.
struct GuidedEstimate {
  Tensor x;
  Tensor guided;
  Tensor positive;
  Tensor negative;
  double scale = 1;
};
using GuidanceCorrection = std::function<Tensor(const GuidedEstimate&)>;

// Guidance that grows over a video, from `least` to the sampler's: at its end, or in its middle.
struct GuidanceRamp {
  double least = 1;
  bool peaksInTheMiddle = false;
};

// Si et al., 2023: gains for the backbone and the skip connections of a UNet's two widest stages.
struct FreeU {
  double backbone1 = 1;
  double backbone2 = 1;
  double skip1 = 1;
  double skip2 = 1;
  bool followsFeatures = false;  // Version 2.
};

// A transformer's blocks run at only one step in `interval`, between two fractions of the steps.
struct StepCache {
  int interval = 2;
  double start = 0;
  double end = 1;

  bool recallsAt(StepPlace step) const;
};

// What a MODEL wire carries. It is only handles and settings, so a node changes a copy.
struct DiffusionModel {
  std::shared_ptr<const Denoiser> denoiser;
  NoiseSchedule schedule;
  Prediction prediction = Prediction::Noise;
  LatentFormat format;

  WeightPatches patches;

  std::optional<FreeU> freeU;
  std::optional<StepCache> stepCache;

  double dataDeviation = 1;                       // Of the latents that it was trained on.
  std::vector<LatentFunction> guidanceFunctions;  // Applied in turn to positive − negative.
  std::optional<double> guidanceRescale;          // Lin et al., 2023: φ.
  double perturbedGuidance = 0;                   // Ahn et al., 2024: s.
  std::optional<double> differentialStrength;     // Levin and Fried, 2023.

  std::optional<GuidanceRamp> guidanceRamp;
  // How far to give each cell of the guided noise the length of the positive prompt's.
  std::optional<double> guidanceNorm;
  std::vector<GuidanceCorrection> corrections;  // Applied in turn.

  Scalings scalingsAt(float sigma) const;
  bool isRectified() const { return prediction == Prediction::Rectified; }
  Tensor noised(const Tensor& clean, const Tensor& noise, double sigma) const;
};

// It waits for the device. In a dry run, everything is.
bool isAllZero(const Tensor& latent);

}  // namespace gesso
