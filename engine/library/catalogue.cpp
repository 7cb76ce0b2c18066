#include "engine/library/catalogue.h"

#include <algorithm>

#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/os/locations.h"

namespace gesso {
namespace {

CatalogueModel readModel(const Json& json) {
  CatalogueModel model{.name = json.at("name"),
                       .title = json.at("title"),
                       .summary = json.at("summary"),
                       .licence = json.value("licence", ""),
                       .repository = json.at("repository"),
                       .revision = json.value("revision", "main"),
                       .kind = json.at("kind"),
                       .modelName = json.at("model"),
                       .needs = json.value("needs", std::vector<std::string>())};
  if (isLinkedDownload(model.name))
    throw badInput("The catalogue's {} has a slash in its name. Rename it.", inQuotes(model.name));
  for (const Json& file : json.at("files")) {
    model.files.push_back({file.at("source"), file.at("target"),
                           file.value("bytes", std::uint64_t{0}), file.value("sha256", "")});
    if (!confinedPath(model.files.back().target)) {
      throw badInput(
          "The catalogue's {} would write outside the models folder. Correct its targets.",
          inQuotes(model.name));
    }
  }
  return model;
}

}  // namespace

std::uint64_t CatalogueModel::bytes() const {
  std::uint64_t total = 0;
  for (const CatalogueFile& file : files) {
    if (file.bytes == 0) return 0;
    total += file.bytes;
  }
  return total;
}

std::string CatalogueModel::sizeText() const {
  return bytes() > 0 ? formatBytes(bytes()) : "size unknown";
}

std::string CatalogueModel::licenceText() const {
  return licence.empty() ? "see its repository" : licence;
}

std::string CatalogueModel::terms() const {
  std::vector<std::string> known;
  if (bytes() > 0) known.push_back(formatBytes(bytes()));
  known.push_back(licence.empty() ? "from " + repository : licence);
  return join(known, ", ");
}

ModelCatalogue ModelCatalogue::parse(std::string_view text, std::string_view source) {
  const Json json = parseJson(text, source);
  std::vector<CatalogueModel> models;
  try {
    for (const Json& model : json.at("models")) models.push_back(readModel(model));
  } catch (const Json::exception& error) {
    throw badInput("{} is not a model catalogue: {}. Correct it.", source, error.what());
  }
  return ModelCatalogue(std::move(models));
}

ModelCatalogue ModelCatalogue::builtin() {
  const Path path =
      environmentValue("GESSO_CATALOGUE").value_or(resourceFolder() / "catalogue.json");
  return parse(readFile(path, 16 << 20), path.string());
}

const CatalogueModel* ModelCatalogue::find(std::string_view name) const {
  const auto found = std::ranges::find_if(models_, [&](const CatalogueModel& model) {
    return lowerAscii(model.name) == lowerAscii(name);
  });
  return found == models_.end() ? nullptr : &*found;
}

const CatalogueModel* ModelCatalogue::providerOf(std::string_view kind,
                                                 std::string_view modelName) const {
  const std::string wanted = replaceAll(lowerAscii(modelName), "\\", "/");
  const auto found = std::ranges::find_if(models_, [&](const CatalogueModel& model) {
    return model.kind == kind && lowerAscii(model.modelName) == wanted;
  });
  return found == models_.end() ? nullptr : &*found;
}

}  // namespace gesso
