#include "engine/training/training_set.h"

#include <set>

namespace gesso {

std::vector<Tensor> TrainingSet::tensors() const {
  std::vector<Tensor> all;
  std::set<const Tensor::Native*> prompts;  // Many examples may share one.
  for (const TrainingExample& example : examples) {
    all.insert(all.end(), example.latents.begin(), example.latents.end());
    if (!prompts.insert(example.prompt.hidden.native()).second) continue;
    all.push_back(example.prompt.hidden);
    all.push_back(example.prompt.pooled);
  }
  return all;
}

}  // namespace gesso
