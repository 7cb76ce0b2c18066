#include "app/cli/commands.h"
#include "app/cli/fetch_model.h"
#include "app/cli/folders.h"
#include "app/cli/installed_models.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/core/text.h"
#include "engine/library/folder_layout.h"

namespace gesso::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

OrderedJson modelJson(const InstalledModel& model) {
  OrderedJson json{{"name", model.name}, {"kind", model.kind}, {"path", model.path.string()}};
  if (model.facts) {
    json.update({{"architecture", model.facts->family},
                 {"precision", model.facts->precision},
                 {"bytes", model.facts->bytes}});
    return json;
  }
  if (!model.summary) {
    json["error"] = model.fault;
    return json;
  }
  const ModelSummary& summary = *model.summary;
  json.update({{"family", summary.family},
               {"architecture", summary.architecture},
               {"precision", summary.precision},
               {"parameters", summary.parameters},
               {"bytes", summary.fileBytes},
               {"has_text_encoder", summary.hasTextEncoder},
               {"has_vae", summary.hasVae}});
  if (!summary.prediction.empty()) json["prediction"] = summary.prediction;
  return json;
}

void printSection(const char* heading, const Rows& rows, Report& report) {
  report.print(heading);
  report.print(tabulate(rows.empty() ? Rows{{"none"}} : rows));
}

void listInstalled(const ModelFolders& folders, Report& report) {
  const Inventory inventory = takeInventory(folders);
  for (const std::string& warning : inventory.warnings) report.warn(warning);
  Rows rows;
  OrderedJson json = OrderedJson::array();
  for (const InstalledModel& model : inventory.models) {
    json.push_back(modelJson(model));
    if (model.summary) {
      rows.push_back({model.kind, model.name, model.summary->architecture, model.summary->precision,
                      formatBytes(model.summary->fileBytes)});
    } else if (model.facts) {
      rows.push_back({model.kind, model.name, model.facts->family, model.facts->precision,
                      formatBytes(model.facts->bytes)});
    } else {
      rows.push_back({model.kind, model.name, "unusable: " + model.fault});
    }
  }
  printSection("Your models", rows, report);
  report.set("models", json);
}

void listCatalogue(const ModelFolders& folders, Report& report) {
  const ModelCatalogue catalogue = ModelCatalogue::builtin();
  Rows rows;
  OrderedJson json = OrderedJson::array();
  for (const CatalogueModel& model : catalogue.models()) {
    const bool installed = folders.find(model.kind, model.modelName).has_value();
    rows.push_back({model.name, model.summary});
    rows.push_back({"", model.terms() + (installed ? ", installed" : "")});
    json.push_back({{"name", model.name},
                    {"title", model.title},
                    {"summary", model.summary},
                    {"licence", model.licence},
                    {"repository", model.repository},
                    {"kind", model.kind},
                    {"model", model.modelName},
                    {"bytes", model.bytes()},
                    {"installed", installed}});
  }
  printSection("Catalogue (`gesso models get NAME`)", rows, report);
  report.set("catalogue", json);
}

const CatalogueModel& requireOffer(const ModelCatalogue& catalogue, const std::string& name) {
  if (const CatalogueModel* model = catalogue.find(name)) return *model;
  std::vector<std::string> names;
  for (const CatalogueModel& model : catalogue.models()) {
    if (name == model.modelName || name == model.repository) return model;
    names.push_back(model.name);
  }
  throw badInput(
      "The catalogue has no model {}.{} Choose one of: {}. Any other goes in a models folder by "
      "hand.",
      inQuotes(name), didYouMean(name, names), join(names, ", "));
}

// Unless a folder is named, a model that the user has elsewhere is verified there, not fetched.
Path getModel(const CatalogueModel& model, const ModelFolders& folders, bool folderIsNamed,
              const std::stop_token& stop) {
  const Path relative = Path(model.kind) / model.modelName;
  Path root = folders.downloadFolder();
  if (const std::optional<Path> found = folders.find(model.kind, model.modelName)) {
    const std::string ending = "/" + relative.string();
    const std::string& path = found->native();
    if (!path.ends_with(ending)) {
      say(formatted("{} is already in another program's folder. It was not verified.",
                    model.title));
      return *found;
    }
    const Path holder = path.substr(0, path.size() - ending.size());
    if (!folderIsNamed && !whyUnwritable(holder)) root = holder;
  }
  fetchModel(model, root, stop);
  return root / relative;
}

}  // namespace

void listModels(const Options& options, Report& report) {
  const ModelFolders folders = modelFoldersOf(options, report);
  listInstalled(folders, report);
  report.print("");
  listCatalogue(folders, report);
  report.print("");
  const std::vector<std::string> roots(folders.roots().begin(), folders.roots().end());
  report.print("Models folders");
  for (const std::string& root : roots) {
    const Path extra = FolderLayout(root).extraPathsFile();
    report.print("  " + root + (extra.empty() || extra == root ? "" : ", with " + extra.string()));
  }
  report.print("Downloads go to " + folders.downloadFolder().string());
  report.set("folders", roots);
}

void getModels(const Options& options, Report& report, const std::stop_token& stop) {
  std::vector<std::string> outputs;
  report.set("outputs", outputs);
  const ModelFolders folders = modelFoldersOf(options, report);
  const ModelCatalogue catalogue = ModelCatalogue::builtin();
  std::vector<const CatalogueModel*> wanted;
  wanted.reserve(options.operands.size());
  for (const std::string& name : options.operands) wanted.push_back(&requireOffer(catalogue, name));
  std::vector<const CatalogueModel*> absent = wanted;
  std::erase_if(absent, [&](const CatalogueModel* model) {
    return folders.find(model->kind, model->modelName).has_value();
  });
  requireAllAvailable(absent, folders.downloadFolder(), stop);
  for (const CatalogueModel* model : wanted) {
    outputs.push_back(getModel(*model, folders, !options.modelFolders.empty(), stop).string());
    report.print(outputs.back());
    report.set("outputs", outputs);
  }
}

void describeModel(const Options& options, Report& report) {
  const std::string& name = options.operands.front();
  std::error_code unreadable;
  const InstalledModel model = std::filesystem::exists(name, unreadable)
                                   ? modelAt(name)
                                   : requireModel(modelFoldersOf(options, report), name);
  if (!model.fault.empty()) throw Error(ErrorKind::BadInput, model.fault);
  report.set("model", modelJson(model));
  if (const std::optional<ModelFacts>& facts = model.facts) {
    printSection(model.path.c_str(),
                 {{"Kind", facts->family.empty() ? "unknown" : facts->family},
                  {"Precision", facts->precision},
                  {"Size", formatBytes(facts->bytes)}},
                 report);
    return;
  }
  const ModelSummary& summary = *model.summary;
  for (const std::string& warning : summary.warnings) report.warn(warning);
  Rows rows{
      {"Architecture", summary.architecture},
      {"Parameters", formatted("{:.1f} million", static_cast<double>(summary.parameters) / 1e6)},
      {"Precision", summary.precision},
      {"Size", formatBytes(summary.fileBytes)},
      {"Text encoder", summary.hasTextEncoder ? "yes" : "no"},
      {"VAE", summary.hasVae ? "yes" : "no"}};
  if (!summary.prediction.empty()) rows.push_back({"Prediction", summary.prediction});
  printSection(model.path.c_str(), rows, report);
}

}  // namespace gesso::cli
