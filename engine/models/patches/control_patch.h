#pragma once

#include <memory>

#include "engine/models/autoencoders/autoencoder.h"
#include "engine/models/loading/model_patch.h"
#include "engine/sampling/site_patch.h"

namespace gesso {

// What a ControlPatch is to follow. The tensors are on the host, and any may be undefined.
struct PatchHints {
  // [batch, height, width, 3] with the pixels of the pass's window: the middle of each of
  // `pictures` that the batch will use, resized.
  Tensor fitted(RunContext& run, const Tensor& pictures, const PassSetup& setup) const;
  // Of such pixels, at the model's scale. Throws an Error unless the VAE is the model's.
  Tensor latentOf(RunContext& run, const Tensor& pixels, const PassSetup& setup) const;

  std::string node;  // For messages.
  std::shared_ptr<const Autoencoder> vae;
  Tensor picture;         // [batch, height, width, 3], from 0 to 1.
  Tensor inpaintPicture;  // The same.
  Tensor keptMask;        // [batch, 1, height, width] at any size, where 0 repaints.
  double strength = 1;
  NoiseRange range;
};

// A ControlNet that is applied to a model, and not to a prompt.
class ControlPatch : public ModelPatch {
 public:
  // Each reads all that the one before it does.
  enum class Reads : std::uint8_t { Picture, Mask, InpaintPicture };

  virtual Reads reads() const = 0;
  virtual bool fits(const Denoiser& denoiser) const = 0;
  // For a model that it fits. There is a `picture`, unless it reads another and has that.
  virtual std::shared_ptr<const SitePatch> following(const Denoiser& denoiser,
                                                     PatchHints hints) const = 0;
};

}  // namespace gesso
