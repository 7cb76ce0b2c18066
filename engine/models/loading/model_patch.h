#pragma once

#include "engine/weights/weight.h"

namespace gesso {

// What a MODEL_PATCH wire carries: a network that one family's models can be given. Each kind is a
// subclass, which the node that applies it asks for.
class ModelPatch {
 public:
  ModelPatch() = default;
  ModelPatch(const ModelPatch&) = delete;
  ModelPatch& operator=(const ModelPatch&) = delete;
  virtual ~ModelPatch() = default;

  // At least one, and all from its own file.
  virtual const WeightGroup& weights() const = 0;
};

}  // namespace gesso
