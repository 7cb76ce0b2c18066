#include <algorithm>

#include "engine/library/input_folder.h"
#include "ui/document/edits/node_edits.h"
#include "ui/document/edits/seeds.h"
#include "ui/document/qt_text.h"
#include "ui/editors/graph/editors.h"

// The lists from which Editors picks a value.
namespace gesso::ui {

SearchEntry Editors::entryFor(const InputRef& input, const InputSpec& spec,
                              const std::string& value) {
  return {.label = toQt(value),
          .current = document_.node(input.node).value(spec) == Value(value),
          .choose = [this, input, value] { setInput(document_, input, value); }};
}

void Editors::pickSeedControl(const InputRef& input, const QString& current, QRect place) {
  std::vector<SearchEntry> entries;
  for (const SeedControl control :
       {SeedControl::Fixed, SeedControl::Increment, SeedControl::Decrement, SeedControl::Random}) {
    entries.push_back(
        {.label = describe(control),
         .current = describe(control) == current,
         .choose = [this, input, control] { setSeedControl(document_, input, control); }});
  }
  openList(tr("The seed, each run"), std::move(entries), place);
}

void Editors::pickModel(const InputRef& input, const InputSpec& spec, QRect place) {
  place.setWidth(std::max(place.width(), 440));
  SearchOverlay* list = openList(tr("Search models"), modelEntries(input, spec), place);
  for (const auto signal : {&ModelLibrary::scanned, &ModelLibrary::indexed}) {
    connect(&sources_.models, signal, list, [this, list, input, &spec] {
      if (!list->isClosed()) list->setEntries(modelEntries(input, spec));
    });
  }
  sources_.models.rescan();
}

std::vector<SearchEntry> Editors::modelEntries(const InputRef& input, const InputSpec& spec) {
  const ModelLibrary& library = sources_.models;
  const std::vector<std::string>& present = library.names(spec.modelFolder);
  std::vector<SearchEntry> entries;
  for (const std::string& name : present)
    entries.emplace_back(entryFor(input, spec, name)).detail =
        library.describe(spec.modelFolder, name);
  for (const CatalogueModel& model : library.downloads().models()) {
    if (model.kind != spec.modelFolder) continue;
    if (std::ranges::find(present, model.modelName) != present.end()) continue;
    SearchEntry& entry = entries.emplace_back(entryFor(input, spec, model.modelName));
    entry.detail =
        model.bytes() > 0 ? tr("%1 download").arg(toQt(model.sizeText())) : tr("download");
    entry.alias = toQt(model.title);
    entry.toolTip = toQt(model.title + "\n" + model.summary + "\n" + model.terms());
  }
  entries.push_back({.label = tr("Add models folder…"), .alwaysListed = true, .choose = [this] {
                       emit modelsFolderWanted();
                     }});
  return entries;
}

void Editors::pickImage(const InputRef& input, const InputSpec& spec, QRect place) {
  place.setWidth(std::max(place.width(), 320));
  SearchOverlay* list = openList(tr("Search images"), imageEntries(input, spec), place);
  connect(&sources_.images, &InputImages::scanned, list, [this, list, input, &spec] {
    if (!list->isClosed()) list->setEntries(imageEntries(input, spec));
  });
  connect(&sources_.images, &InputImages::thumbnailReady, list, &SearchOverlay::repaintEntries);
  sources_.images.rescan();
}

std::vector<SearchEntry> Editors::imageEntries(const InputRef& input, const InputSpec& spec) {
  std::vector<SearchEntry> entries;
  const bool wantsLatent = spec.role == Role::LatentFile;
  for (const std::string& name : sources_.images.names()) {
    if (isLatentFile(name) != wantsLatent) continue;
    entries.emplace_back(entryFor(input, spec, name)).thumbnail = [this, name] {
      return sources_.images.thumbnail(name);
    };
  }
  if (wantsLatent) return entries;
  entries.push_back({.label = tr("Choose a file…"), .alwaysListed = true, .choose = [this, input] {
                       emit imageFileWanted(input);
                     }});
  return entries;
}

}  // namespace gesso::ui
