#pragma once

#include <optional>
#include <vector>

#include "engine/sampling/denoiser.h"

namespace gesso {

// A prompt, placed on a latent.
struct Region {
  PassSetup::Entry entry;
  std::optional<Window> area;  // It may reach past the latent.
  Tensor mask;                 // [any, 1, height, width] as the latent, or undefined.
  // The mask that the area was found from. A dry run cannot read it, and takes the whole latent.
  const void* boundedBy = nullptr;

  // The part of the area that is in the latent. It may be empty.
  Window window(const Shape& latent) const;
  // How much it counts in each cell of its window: [batch, 1, height, width], on the host.
  Tensor weights(const Shape& latent) const;
};

// The regions of each conditioning, of which the first is the positive one. As in ComfyUI, each
// gets a region for every area that only another has, and the controls that the first lends.
std::vector<std::vector<Region>> placePrompts(const std::vector<const Conditioning*>& sides,
                                              const Shape& latent);

}  // namespace gesso
