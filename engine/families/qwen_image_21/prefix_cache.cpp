#include "engine/families/qwen_image_21/prefix_cache.h"

#include "engine/families/qwen_image_21/denoiser.h"
#include "engine/families/qwen_image_21/describe/family.h"

namespace gesso::qwen_image_21 {

void PrefixCache::requireSitesOf(const Denoiser& denoiser) const {
  if (dynamic_cast<const QwenImage21Denoiser*>(&denoiser) != nullptr) return;
  throw badInput("QwenImage21Cache is only for {}, and this model is another. Remove the node.",
                 familyName);
}

}  // namespace gesso::qwen_image_21
