#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/prompt_edits.h"
#include "engine/ops/tensor.h"
#include "engine/sampling/attachments.h"
#include "engine/sampling/noise_schedule.h"

// What steers a model. Every tensor here is fp32 on the host.
namespace gesso {

class ControlModel;
class Autoencoder;

// A ControlNet or an adapter, with the picture that it follows.
struct Control {
  std::shared_ptr<const ControlModel> model;
  Tensor hint;  // [batch, height, width, 3], from 0 to 1.
  double strength = 1;
  NoiseRange range;
  std::shared_ptr<const Autoencoder>
      vae;  // For a control that reads its hint as a latent. May be null.
  // For a control that inpaints: [batch, 1, height, width] at any size, where 1 keeps the hint.
  Tensor keptMask;
};

// In latent cells, or in fractions of the latent's size.
struct Area {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
  bool isFraction = false;
};

// A picture as a prompt.
struct ImagePrompt {
  Tensor embeddings;  // [pictures, width]
  double strength = 1;
  double noiseAugmentation = 0;
};

// One encoded text, and all that was attached to it.
struct Prompt {
  // Puts tokens after its own, with their `tokenMask`.
  void append(const Tensor& tokens, const std::vector<bool>& theirMask = {});

  Tensor hidden;  // [1, tokens, width]
  Tensor pooled;  // [1, width], or undefined.

  Tensor layers;  // A language model's state after each layer: [layers, tokens, width], if any.

  // False for each token of `hidden` that is padding. Empty if none is. It is no tensor, so that a
  // dry run knows it too.
  std::vector<bool> tokenMask;

  // For the model's family.
  Attachments attachments;
  Tensor sourceLatent;             // What an inpainting or editing model sees, at the VAE's scale,
  Tensor sourceMask;               // and where it repaints: [batch, 1, height, width] at any size.
  std::vector<Tensor> references;  // Latents of any size that the model reads beside its own.
  std::vector<ImagePrompt> images;
  std::vector<std::shared_ptr<const Control>> controls;
  bool lendsControls = false;  // To the negative prompts, as ControlNetApply does.

  // For the sampler: where, when and how much this prompt counts among the others.
  double strength = 1;
  std::optional<Area> area;
  Tensor mask;  // [batch, height, width] at any size, or undefined.
  double maskStrength = 1;
  bool areaFollowsMask = false;
  NoiseRange range;
  StepRule steps;
};

struct Conditioning {
  std::vector<Prompt> prompts;  // At least one.

  std::vector<Tensor> tensors() const;
};

}  // namespace gesso
