#include "engine/families/model.h"

#include <map>

#include "engine/core/text.h"
#include "engine/family_registry/encoder_choice.h"
#include "engine/family_registry/family_list.h"
#include "engine/family_registry/model_patches.h"
#include "engine/models/autoencoders/autoencoder.h"
#include "engine/models/autoencoders/vae_file.h"
#include "engine/models/editing/saved_model.h"
#include "engine/models/encoders/clip_vision_model.h"
#include "engine/models/encoders/lone_language_model.h"
#include "engine/recognition/language_models.h"

namespace gesso {

#define GESSO_DECLARE(family) \
  namespace family {          \
  Loaders loaders();          \
  }
GESSO_FOR_EACH_FAMILY(GESSO_DECLARE)

namespace {

Loaders loadersOf(const std::string& id) {
#define GESSO_LOADERS(family) {#family, family::loaders()},
  static const std::map<std::string, Loaders> byId{GESSO_FOR_EACH_FAMILY(GESSO_LOADERS)};
  return byId.at(id);
}

HeaderPtr sharedHeaderOf(const Path& path) {
  const auto header = std::make_shared<const TensorFileHeader>(readTensorFileHeader(path));
  refuseForeignPart(*header);
  refuseUnreadableType(*header);
  return withUsualNames(header);
}

}  // namespace

Model loadModel(const Path& path) {
  const ModelFiles files = readModelFiles(path);
  Model model = loadersOf(recogniseModel(files).family).load(files);
  const auto add = [&](const WeightGroup& part) {
    model.weights.insert(model.weights.end(), part.begin(), part.end());
  };
  add(model.diffusion->denoiser->weights());
  if (model.text) add(model.text->encoder->weights());
  if (model.vae) add(model.vae->weights());
  if (model.vision) add(model.vision->weights());
  return model;
}

TextModel loadTextModel(const std::vector<Path>& paths, std::string_view type) {
  std::vector<HeaderPtr> headers;
  std::string names;
  for (const Path& path : paths) {
    headers.push_back(sharedHeaderOf(path));
    names += (names.empty() ? "" : " with ") + path.string();
  }
  const bool isOneFile = headers.size() == 1;
  const std::string inEffect = isOneFile ? typeInEffect(*headers.front(), type) : std::string(type);
  for (const Family& family : allFamilies()) {
    if (!hasEncoderType(family, inEffect)) continue;
    if (auto model = loadersOf(family.id).loadText(headers, inEffect)) return std::move(*model);
  }
  std::vector<std::string> types;
  for (const EncoderType& known : encoderTypesFor())
    types.push_back(formatted("{} ({})", known.name, known.files));
  const Error refusal = badInput(
      "Gesso cannot run {} as the text encoder of {}. It runs the types {}. Choose other files, or "
      "another type.",
      names, inQuotes(type), listInWords(types, "and"));
  const auto language = isOneFile ? findLanguageModel(*headers.front()) : std::nullopt;
  if (!language) throw Error(refusal);
  return {std::make_shared<const LoneLanguageModel>(
      EncoderPlace{language->kind, headers.front(), language->prefix}, refusal)};
}

ControlModel loadControlModel(const Path& path, const DiffusionModel* base) {
  const HeaderPtr header = sharedHeaderOf(path);
  for (const Family& family : allFamilies()) {
    const auto load = loadersOf(family.id).loadControl;
    if (auto model = load != nullptr ? load(header, base) : std::nullopt) return std::move(*model);
  }
  const char* kind = foreignControlOf(*header);
  throw badInput("{} {}. Choose a ControlNet or a T2I adapter for {}.", path.string(),
                 kind != nullptr ? formatted("is {}, which Gesso cannot run", kind)
                                 : "holds no control that Gesso can run",
                 familiesWith(Feature::Controls, "or"));
}

std::shared_ptr<const ModelPatch> loadModelPatch(const Path& path) {
  const HeaderPtr header = sharedHeaderOf(path);
  return loadersOf(recogniseModelPatch(*header).family.id).loadModelPatch(header);
}

std::shared_ptr<const Autoencoder> loadAutoencoder(const Path& path, const ModelFolders& folders) {
  for (const Family& family : allFamilies()) {
    const auto load = loadersOf(family.id).loadAutoencoder;
    if (load == nullptr) continue;
    if (auto own = load(std::make_shared<const TensorFileHeader>(readTensorFileHeader(path))))
      return own;
  }
  return loadVae(path, folders);
}

SavedModel savedCheckpoint(const DiffusionModel& model, const TextModel* text,
                           const Autoencoder* vae) {
  const Family& family = familyOf(model);
  if (const auto save = loadersOf(family.id).saveCheckpoint) return save(model, text, vae);
  if (text != nullptr || vae != nullptr) {
    throw badInput("Gesso saves a {} model only by itself. Use ModelSave, CLIPSave and VAESave.",
                   family.name);
  }
  return savedDenoiser(model);
}

const Family& familyOf(const DiffusionModel& model) {
  const WeightGroup& weights = model.denoiser->weights();
  if (const Family* family = weights.empty() ? nullptr : familyOf(weights.front()->file->header()))
    return *family;
  throw badInput("This kind of model cannot be changed or saved. Connect another.");
}

}  // namespace gesso
