#include "engine/models/model.h"

#include <map>

#include "engine/models/families.h"

namespace gesso {

#define GESSO_DECLARE(family)          \
  namespace family {                   \
  Model load(const ModelFiles& files); \
  }
GESSO_FOR_EACH_FAMILY(GESSO_DECLARE)

Model loadModel(const Path& path) {
#define GESSO_LOADER(family) {#family, &family::load},
  static const std::map<std::string, Model (*)(const ModelFiles&)> loaders{
      GESSO_FOR_EACH_FAMILY(GESSO_LOADER)};
  const ModelFiles files = readModelFiles(path);
  return loaders.at(recogniseModel(files).family)(files);
}

}  // namespace gesso
