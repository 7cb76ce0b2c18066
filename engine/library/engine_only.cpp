#include "engine/library/extra_model_paths.h"
#include "engine/library/invoke_models.h"
#include "engine/library/side_files.h"

// Stands in for what needs yaml-cpp or SQLite.
namespace gesso {

std::vector<ExtraModelPath> readExtraModelPaths(const Path& file) {
  throw badInput("An engine-only build cannot read {}. Name the folders that it lists instead.",
                 file.string());
}

std::vector<InvokeModel> readInvokeModels(const Path& database) {
  throw badInput("An engine-only build cannot read {}. Link its models into a models folder.",
                 database.string());
}

std::string predictionInYaml(const Path& file) {
  throw badInput("An engine-only build cannot read {}.", file.string());
}

}  // namespace gesso
