#include "engine/models/patches/control_patch.h"

#include <algorithm>

#include "engine/models/autoencoders/pictures.h"
#include "engine/ops/interpolation.h"
#include "engine/sampling/diffusion_model.h"

namespace gesso {

Tensor PatchHints::fitted(RunContext& run, const Tensor& pictures, const PassSetup& setup) const {
  const std::int64_t height = setup.window.height * vae->scales().pixelsPerCell;
  const std::int64_t width = setup.window.width * vae->scales().pixelsPerCell;
  const std::int64_t count = std::min(pictures.size(0), setup.start.size(0));
  ops::Assembly result({count, height, width, 3});
  run.repeat(count, [&](std::int64_t index) {
    const Tensor planes = ops::toChannelsFirst(ops::slice(pictures, 0, index, 1));
    result.add(ops::toChannelsLast(ops::interpolate(ops::cropToProportions(planes, height, width),
                                                    height, width, ops::Interpolation::Area)),
               {index});
  });
  return result.whole();
}

Tensor PatchHints::latentOf(RunContext& run, const Tensor& pixels, const PassSetup& setup) const {
  if (vae->latentChannels() != setup.start.size(1)) {
    throw badInput(
        "The VAE of {} gives {} channels, and the model takes {}. Connect the model's own.", node,
        vae->latentChannels(), setup.start.size(1));
  }
  return setup.model.format.scaled(encodePictures(run, *vae, pixels));
}

}  // namespace gesso
