#include "engine/sampling/conditioning.h"

#include <algorithm>
#include <iterator>

namespace gesso {

void Prompt::append(const Tensor& tokens, const std::vector<bool>& theirMask) {
  const std::int64_t own = hidden.size(1);
  hidden = ops::concat(hidden, tokens, 1);
  if (tokenMask.empty() && theirMask.empty()) return;
  tokenMask.resize(own, true);
  tokenMask.insert(tokenMask.end(), theirMask.begin(), theirMask.end());
  tokenMask.resize(hidden.size(1), true);
}

std::vector<Tensor> Conditioning::tensors() const {
  std::vector<Tensor> all;
  for (const Prompt& prompt : prompts) {
    all.insert(all.end(), {prompt.hidden, prompt.pooled, prompt.layers, prompt.sourceLatent,
                           prompt.sourceMask, prompt.mask});
    all.insert(all.end(), prompt.references.begin(), prompt.references.end());
    std::ranges::copy(prompt.attachments.tensors(), std::back_inserter(all));
    for (const ImagePrompt& image : prompt.images) all.push_back(image.embeddings);
    for (const auto& control : prompt.controls)
      all.insert(all.end(), {control->hint, control->keptMask});
  }
  return all;
}

}  // namespace gesso
