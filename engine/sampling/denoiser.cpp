#include "engine/sampling/denoiser.h"

#include "engine/ops/arithmetic.h"

namespace gesso {

Error unreadPictureToEdit() {
  return badInput(
      "This model has no input for the picture from InstructPixToPixConditioning or "
      "SVD_img2vid_Conditioning. Use a model that was made for it, or start from the picture with "
      "VAEEncode.");
}

PassInput PassInput::at(Tensor x, float sigma, double timestep) {
  const Device device = x.device();
  return {.x = std::move(x),
          .sigma = sigma,
          .timestep = timestep,
          .sigmaOnDevice = ops::number(sigma, device),
          .timestepOnDevice = ops::number(timestep, device)};
}

}  // namespace gesso
