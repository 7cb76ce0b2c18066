#pragma once

#include "engine/sampling/diffusion_model.h"

namespace gesso {

// What a GUIDER wire carries: a model, its prompts, and how their estimates become one.
struct Guider {
  std::shared_ptr<const DiffusionModel> model;
  std::shared_ptr<const Conditioning> positive;
  std::shared_ptr<const Conditioning> negative;  // May be null.
  double scale = 1;  // Classifier-free guidance, from the negative prompt, or the middle one.

  // Brooks et al., 2023: a prompt between the two, and the guidance from the negative one to it.
  std::shared_ptr<const Conditioning> middle;
  double middleScale = 1;
  bool isNested = false;  // That guidance leads to the guided estimate instead.

  // Armandpour et al., 2023. The middle prompt is then an empty one, from which both others are
  // measured, and `middleScale` weighs the negative one's part that is at right angles.
  bool isPerpendicular = false;

  std::shared_ptr<const DiffusionModel> negativeModel;  // Null if `model` runs that prompt too.

  // As in ComfyUI, only some guiders let patches change their scale, or their two estimates.
  bool takesScales() const { return !middle || isPerpendicular; }
  bool takesAdjustments() const { return takesScales() && !negativeModel; }
  bool takesAnotherNegative() const { return !middle && !negativeModel; }

  // The positive one first, and the negative one last.
  std::vector<const Conditioning*> sides() const;
  std::vector<Tensor> tensors() const;
};

}  // namespace gesso
