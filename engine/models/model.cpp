#include "engine/models/model.h"

#include <array>
#include <map>

#include "engine/models/control_model.h"
#include "engine/models/families.h"

namespace gesso {

// The last two give nothing for another family's files.
#define GESSO_DECLARE(family)                                                                 \
  namespace family {                                                                          \
  Model load(const ModelFiles& files);                                                        \
  std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files);                     \
  std::optional<ControlModel> loadControl(const HeaderPtr& file, const DiffusionModel* base); \
  }
GESSO_FOR_EACH_FAMILY(GESSO_DECLARE)

namespace {

HeaderPtr sharedHeaderOf(const Path& path) {
  return std::make_shared<const SafetensorsHeader>(readSafetensorsHeader(path));
}

// For a file that no family has taken.
const char* kindOfControl(const SafetensorsHeader& header) {
  constexpr auto kinds = std::to_array<std::pair<const char*, const char*>>({
      {"lllite_unet_", "a ControlNet-LLLite"},
      {"style_embedding", "a style adapter"},
      {"pos_embed_input.", "a ControlNet for SD 3"},
      {"controlnet_blocks.", "a ControlNet for FLUX or another transformer"},
      {"backbone.", "a ControlNet for Stable Cascade"},
      {"ip_adapter.", "an IP-Adapter"},
  });
  for (const auto& [prefix, kind] : kinds) {
    if (header.hasPrefix(prefix)) return kind;
  }
  return nullptr;
}

}  // namespace

Model loadModel(const Path& path) {
#define GESSO_LOADER(family) {#family, &family::load},
  static const std::map<std::string, Model (*)(const ModelFiles&)> loaders{
      GESSO_FOR_EACH_FAMILY(GESSO_LOADER)};
  const ModelFiles files = readModelFiles(path);
  return loaders.at(recogniseModel(files).family)(files);
}

TextModel loadTextModel(const std::vector<Path>& paths) {
  std::vector<HeaderPtr> headers;
  std::string names;
  for (const Path& path : paths) {
    headers.push_back(sharedHeaderOf(path));
    names += (names.empty() ? "" : " with ") + path.string();
  }
#define GESSO_TEXT_LOADER(family) &family::loadText,
  for (const auto load : {GESSO_FOR_EACH_FAMILY(GESSO_TEXT_LOADER)}) {
    if (std::optional<TextModel> model = load(headers)) return std::move(*model);
  }
  throw badInput(
      "Gesso cannot run {} as a text encoder. Choose a file that holds only CLIP-L, CLIP-H or "
      "CLIP-G, or for SDXL one of CLIP-L and one of CLIP-G.",
      names);
}

ControlModel loadControlModel(const Path& path, const DiffusionModel* base) {
  const HeaderPtr header = sharedHeaderOf(path);
#define GESSO_CONTROL_LOADER(family) &family::loadControl,
  for (const auto load : {GESSO_FOR_EACH_FAMILY(GESSO_CONTROL_LOADER)}) {
    if (std::optional<ControlModel> model = load(header, base)) return std::move(*model);
  }
  const char* kind = kindOfControl(*header);
  throw badInput("{} {}. Choose a ControlNet or a T2I adapter for Stable Diffusion 1.x, 2.x or XL.",
                 path.string(),
                 kind != nullptr ? formatted("is {}, which Gesso cannot run", kind)
                                 : "holds no control that Gesso can run");
}

}  // namespace gesso
