#pragma once

#include "engine/recognition/family.h"

namespace gesso {

struct KnownModelPatch {
  const Family& family;
  const ModelPatchKind& kind;
};

// Nothing unless a registered family declares the file's kind.
std::optional<KnownModelPatch> findModelPatch(const TensorFileHeader& header);
// Throws an Error, which lists the kinds that there are, for any other file.
KnownModelPatch recogniseModelPatch(const TensorFileHeader& header);

}  // namespace gesso
