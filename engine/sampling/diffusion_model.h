#pragma once

#include "engine/recognition/prediction.h"
#include "engine/sampling/denoiser.h"
#include "engine/sampling/latent_format.h"
#include "engine/sampling/site_patch.h"

namespace gesso {

// At one noise level: the clean estimate is skip · x + output · network(input · x).
struct Scalings {
  double input = 1;
  double skip = 1;
  double output = 1;
};

// What a MODEL wire carries. It is only handles and settings, so a node changes a copy.
struct DiffusionModel {
  std::shared_ptr<const Denoiser> denoiser;
  NoiseSchedule schedule;
  Prediction prediction = Prediction::Noise;
  LatentFormat format;

  WeightPatches patches;     // LoRAs and merges, which change its weights.
  SitePatches sitePatches;   // Techniques that change how it is run.
  double dataDeviation = 1;  // Of the latents that it was trained on.

  Scalings scalingsAt(float sigma) const;
  bool isNoiseless() const {
    return prediction == Prediction::Difference || prediction == Prediction::InvertedClean;
  }
  bool isRectified() const { return prediction == Prediction::Rectified || isNoiseless(); }
  Tensor noised(const Tensor& clean, const Tensor& noise, double sigma) const;
};

}  // namespace gesso
