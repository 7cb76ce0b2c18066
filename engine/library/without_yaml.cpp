#include "engine/library/extra_model_paths.h"

namespace gesso {

std::vector<ExtraModelPath> readExtraModelPaths(const Path& file) {
  throw badInput("An engine-only build cannot read {}. Name the folders that it lists instead.",
                 file.string());
}

}  // namespace gesso
