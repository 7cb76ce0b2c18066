#include "engine/family_registry/model_patches.h"

#include "engine/family_registry/families.h"
#include "engine/recognition/unsupported.h"

namespace gesso {

std::optional<KnownModelPatch> findModelPatch(const TensorFileHeader& header) {
  for (const Family& family : allFamilies()) {
    for (const ModelPatchKind& kind : family.modelPatches) {
      if (header.hasPrefix(kind.tensor)) return KnownModelPatch{family, kind};
    }
  }
  return std::nullopt;
}

KnownModelPatch recogniseModelPatch(const TensorFileHeader& header) {
  if (const std::optional<KnownModelPatch> known = findModelPatch(header)) return *known;
  std::vector<std::string> kinds;
  for (const Family& family : allFamilies()) {
    for (const ModelPatchKind& kind : family.modelPatches) kinds.push_back(withArticle(kind.name));
  }
  throw UnsupportedModel(formatted("{} is no model patch that Gesso can run. Choose {}.",
                                   header.path.string(), listInWords(kinds, "or")));
}

}  // namespace gesso
