#include "ui/library/library_rows.h"

#include <QDir>
#include <algorithm>

#include "engine/library/folder_layout.h"
#include "engine/os/locations.h"
#include "ui/document/qt_text.h"

namespace gesso::ui {
namespace {

using Type = LibraryEntry::Type;
using Tone = LibraryEntry::Tone;

QString shortPath(const Path& path) {
  QString text = pathToQt(path);
  const QString home = QDir::homePath();
  return text.startsWith(home + '/') ? '~' + text.mid(home.size()) : text;
}

}  // namespace

LibraryRows::LibraryRows(const ModelLibrary& library, QObject* parent)
    : QAbstractListModel(parent), library_(library) {
  connect(&library, &ModelLibrary::scanned, this, &LibraryRows::rebuild);
  connect(&library, &ModelLibrary::indexed, this, &LibraryRows::rebuild);
  for (const auto signal : {&ModelLibrary::downloadChanged, &ModelLibrary::downloadProgressed}) {
    connect(&library, signal, this, [this](const CatalogueModel* offer) {
      if (const int row = rowOf(keyOf(*offer)); row >= 0) emit dataChanged(index(row), index(row));
    });
  }
  rebuild();
}

int LibraryRows::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

QVariant LibraryRows::data(const QModelIndex& index, int role) const {
  if (role != Qt::DisplayRole && role != Qt::AccessibleTextRole && role != Qt::ToolTipRole)
    return {};
  const LibraryEntry shown = entry(index.row());
  if (role == Qt::DisplayRole) return shown.title;
  if (role == Qt::AccessibleTextRole) return QString(shown.title + ", " + shown.detail);
  return shown.type == Type::Heading ? QString() : plainToolTip(shown.title + '\n' + shown.detail);
}

LibraryEntry LibraryRows::entry(int row) const { return entryOf(rows_.at(row)); }

int LibraryRows::rowOf(const std::string& key) const {
  const auto found = std::ranges::find(rows_, key, &Row::key);
  return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

std::string LibraryRows::keyOf(const std::string& kind, const std::string& name) {
  return "model " + kind + "/" + name;
}

std::string LibraryRows::keyOf(const CatalogueModel& offer) { return "download " + offer.name; }

void LibraryRows::setSearch(const QString& text) {
  words_ = text.simplified().split(' ', Qt::SkipEmptyParts);
  rebuild();
}

void LibraryRows::setFolded(int headingRow, bool folded) {
  if (!words_.isEmpty()) return;
  if (folded) {
    folded_.insert(rows_.at(headingRow).index);
  } else {
    folded_.erase(rows_.at(headingRow).index);
  }
  rebuild();
}

void LibraryRows::rebuild() {
  const LibraryScan& scan = library_.contents();
  std::vector<Row> models;
  std::vector<Row> downloads;
  std::vector<Row> folders;
  std::vector<std::pair<QString, std::size_t>> byName;
  byName.reserve(scan.models.size());
  for (const LibraryModel& model : scan.models)
    byName.emplace_back(toQt(model.name).toCaseFolded(), byName.size());
  std::ranges::sort(byName);
  models.reserve(byName.size());
  for (const auto& [name, i] : byName)
    models.push_back({Type::Model, i, keyOf(scan.models[i].kind, scan.models[i].name)});
  const std::vector<CatalogueModel>& offers = library_.downloads().models();
  for (std::size_t i = 0; i < offers.size(); ++i) {
    if (scan.keptBytes.contains(offers[i].name))
      downloads.push_back({Type::Download, i, keyOf(offers[i])});
  }
  folders.reserve(scan.folders.size() + scan.warnings.size());
  for (std::size_t i = 0; i < scan.folders.size(); ++i)
    folders.push_back({Type::Folder, i, "folder " + scan.folders[i].root.string()});
  for (std::size_t i = 0; i < scan.warnings.size(); ++i)
    folders.push_back({Type::Warning, i, "warning " + scan.warnings[i]});

  std::vector<Row> rows;
  addSection(Models, std::move(models), rows);
  addSection(Downloads, std::move(downloads), rows);
  addSection(Folders, std::move(folders), rows);
  if (std::ranges::equal(rows, rows_, {}, &Row::key, &Row::key)) {
    rows_ = std::move(rows);
    if (!rows_.empty()) emit dataChanged(index(0), index(rowCount() - 1));
    return;
  }
  beginResetModel();
  rows_ = std::move(rows);
  endResetModel();
}

void LibraryRows::addSection(Section section, std::vector<Row> members,
                             std::vector<Row>& rows) const {
  if (!words_.isEmpty()) {
    std::erase_if(members, [&](const Row& row) {
      const LibraryEntry shown = entryOf(row);
      QString text = shown.title + ' ';
      // A download's second line changes as it runs, and must not take it out of the results.
      text += shown.offer == nullptr ? shown.detail
                                     : toQt(shown.offer->name + ' ' + shown.offer->modelName + ' ' +
                                            shown.offer->summary + ' ' + shown.offer->licence);
      return !std::ranges::all_of(
          words_, [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
    });
  }
  if (members.empty()) return;
  const auto count = members.size() - std::ranges::count(members, Type::Warning, &Row::type);
  rows.push_back({Type::Heading, section, "heading " + std::to_string(section), count});
  if (!words_.isEmpty() || !folded_.contains(section))
    std::ranges::move(members, std::back_inserter(rows));
}

LibraryEntry LibraryRows::entryOf(const Row& row) const {
  const LibraryScan& scan = library_.contents();
  // Between a scan and the rebuild that follows it, a row may point past the end.
  if (row.type == Type::Model && row.index < scan.models.size())
    return modelEntry(scan.models[row.index]);
  if (row.type == Type::Download) return downloadEntry(library_.downloads().models()[row.index]);
  if (row.type == Type::Folder && row.index < scan.folders.size())
    return folderEntry(scan.folders[row.index]);
  if (row.type == Type::Warning && row.index < scan.warnings.size()) {
    const QString warning = toQt(scan.warnings[row.index]);
    return {.type = Type::Warning,
            .title = tr("Some models may be left out"),
            .detail = warning,
            .explanation = warning,
            .tone = Tone::Caution};
  }
  return row.type == Type::Heading ? headingEntry(row) : LibraryEntry();
}

LibraryEntry LibraryRows::headingEntry(const Row& row) const {
  const QStringList titles{tr("Your models"), tr("Downloads"), tr("Folders")};
  return {.title = titles.at(static_cast<int>(row.index)),
          .detail = QString::number(row.count),
          .isFolded = words_.isEmpty() && folded_.contains(row.index)};
}

LibraryEntry LibraryRows::modelEntry(const LibraryModel& model) {
  QString title = toQt(model.name);
  // Nearly every model has this ending, and the room is better spent on the name.
  if (const QString ending = ".safetensors"; title.endsWith(ending)) title.chop(ending.size());
  LibraryEntry shown{.type = Type::Model,
                     .title = title,
                     .detail = tr("Reading…"),
                     .explanation = tr("In %1").arg(shortPath(model.path.parent_path())),
                     .path = model.path,
                     .model = &model};
  if (!model.facts) return shown;
  const ModelFacts& facts = *model.facts;
  shown.detail = ModelLibrary::describe(facts);
  if (!facts.fault.empty()) {
    shown.tone = facts.precision.empty() ? Tone::Fault : Tone::Caution;
    shown.explanation = toQt(facts.fault).replace(pathToQt(model.path.parent_path()) + '/', "");
    return shown;
  }
  if (model.name == selfTestModelName)
    shown.explanation = tr("A tiny built-in model that draws shapes, to check that Gesso works.");
  if (!facts.hasTextEncoder) shown.explanation += '\n' + tr("It has no text encoder.");
  if (!facts.hasVae) shown.explanation += '\n' + tr("It has no VAE.");
  return shown;
}

LibraryEntry LibraryRows::downloadEntry(const CatalogueModel& offer) const {
  const DownloadState& state = library_.downloadState(offer);
  const QString size = offer.bytes() > 0 ? toQt(offer.sizeText()) : tr("A download");
  const QString terms = tr("%1 from %2 on Hugging Face. Licence: %3.")
                            .arg(size, toQt(offer.repository), toQt(offer.licenceText()));
  LibraryEntry shown{
      .type = Type::Download,
      .title = toQt(offer.title),
      .detail = size + " · " + toQt(offer.licence.empty() ? offer.repository : offer.licence),
      .explanation = QString(toQt(offer.summary) + '\n' + terms).trimmed(),
      .isBusy = state.isActive(),
      .offer = &offer};
  if (state.isActive() || state.progress.doneBytes > 0) {
    const bool isPaused = state.phase == DownloadState::Phase::Offered;
    shown.progress = state.share();
    shown.detail = isPaused ? tr("Stopped at %1").arg(state.progressText()) : state.progressText();
  }
  if (state.failure) {
    shown.tone = Tone::Fault;
    shown.detail = state.failure == DownloadEnd::HubUnavailable
                       ? tr("Hugging Face is not available")
                       : tr("The download failed");
    shown.explanation = state.failureMessage;
  }
  return shown;
}

LibraryEntry LibraryRows::folderEntry(const LibraryFolder& folder) const {
  const bool isOwn = folder.root == normalFolder(dataFolder() / "models");
  const bool isBuiltIn = folder.root == normalFolder(resourceFolder() / "models");
  const bool isSaved = library_.canRemoveFolder(folder.root);
  QStringList notes{isOwn       ? tr("Gesso's own")
                    : isBuiltIn ? tr("Built in")
                    : isSaved   ? tr("Added by you")
                                : tr("From --models")};
  if (!folder.launcher.empty()) notes << toQt(folder.launcher);
  if (folder.exists && folder.isEmpty) notes << tr("no models");
  if (!folder.extraPathsFile.empty()) notes << pathToQt(folder.extraPathsFile.filename());
  if (folder.takesDownloads) notes << tr("downloads go here");
  LibraryEntry shown{.type = Type::Folder,
                     .title = shortPath(folder.root),
                     .detail = notes.join(" · "),
                     .explanation = isSaved ? tr("Its models are used where they are. Removing it "
                                                 "from the library deletes nothing.")
                                            : shortPath(folder.root),
                     .path = folder.root};
  if (!folder.fault.empty()) {
    shown.tone = Tone::Fault;
    shown.detail = tr("%1 cannot be read").arg(pathToQt(folder.extraPathsFile.filename()));
    shown.explanation = toQt(folder.fault);
  } else if (!folder.exists && !isOwn) {
    shown.tone = Tone::Caution;
    shown.detail = tr("Not found");
    shown.explanation = tr("The folder has moved, or its disk is not connected.");
  }
  return shown;
}

}  // namespace gesso::ui
