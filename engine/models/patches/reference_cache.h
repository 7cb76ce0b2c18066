#pragma once

#include "engine/sampling/site_patch.h"

namespace gesso {

// Asks for ReferenceMethod::IndexTimestepZeroIsolated on every prompt, under which the references'
// keys and values are the same at each step and are computed once. It has no hooks: a network that
// can do this looks for the patch.
class ReferenceCache final : public SitePatch {
 public:
  ReferenceCache() : SitePatch("FluxKVCache") {}

  void requireSitesOf(const Denoiser& denoiser) const override;
};

}  // namespace gesso
