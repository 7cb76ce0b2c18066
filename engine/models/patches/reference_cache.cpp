#include "engine/models/patches/reference_cache.h"

#include "engine/models/mmdit/transformer_denoiser.h"

namespace gesso {

void ReferenceCache::requireSitesOf(const Denoiser& denoiser) const {
  const auto* transformer = dynamic_cast<const mmdit::TransformerDenoiser*>(&denoiser);
  if (transformer != nullptr && transformer->takesReferenceCache()) return;
  throw badInput(
      "FluxKVCache needs a model that was trained with its references kept apart, such as klein 9B "
      "KV, and this model is of another family. Remove or bypass the node.");
}

}  // namespace gesso
