#include "engine/sampling/conditioning.h"

namespace gesso {

std::vector<Tensor> Conditioning::tensors() const {
  std::vector<Tensor> all;
  for (const Prompt& prompt : prompts) {
    all.insert(all.end(), {prompt.hidden, prompt.pooled, prompt.layers, prompt.sourceLatent,
                           prompt.sourceMask, prompt.mask});
    all.insert(all.end(), prompt.references.begin(), prompt.references.end());
    for (const ImagePrompt& image : prompt.images) all.push_back(image.embeddings);
    for (const auto& control : prompt.controls) all.push_back(control->hint);
  }
  return all;
}

}  // namespace gesso
