#include "ui/shell/graph_files.h"

#include <QFileDialog>
#include <QMessageBox>

#include "engine/interop/importing/graph_import.h"
#include "engine/os/gpu_driver.h"
#include "engine/os/host_memory.h"
#include "engine/planning/first_starter.h"
#include "ui/document/graph_source.h"
#include "ui/document/qt_text.h"
#include "ui/editors/graph/auto_layout.h"
#include "ui/services/surroundings.h"
#include "ui/shell/import_bar.h"
#include "ui/shell/settings.h"

namespace gesso::ui {
namespace {

QString stemOf(QString name) {
  for (const char* old :
       {".json", ".png", ".jpg", ".jpeg", ".webp", ".mp4", ".txt", ".zip", ".gesso"}) {
    if (name.endsWith(old, Qt::CaseInsensitive)) name.truncate(name.lastIndexOf('.'));
  }
  return name;
}

// From the driver's files, since the engine takes seconds to start and a tab must not change under
// the pointer.
Path firstStarter(const ClientOptions& engine) {
  const bool usesGpu =
      (engine.device == "auto" || engine.device.starts_with("cuda")) && hasGpuDeviceFile();
  std::optional<Card> card = usesGpu ? cardLike(nvidiaCardName()) : std::nullopt;
  if (card && engine.caps.vram > 0)
    card->gibibytes = std::min(card->gibibytes, static_cast<int>(engine.caps.vram >> 30));
  const std::uint64_t hostBytes =
      engine.caps.ram > 0 ? engine.caps.ram : readHostMemory().totalBytes;
  return starterFolder() / (firstStarterFor(card, hostBytes) + ".gesso.json");
}

int ask(QWidget& window, const QString& question, QMessageBox::StandardButtons buttons,
        QMessageBox::StandardButton usual) {
  QMessageBox box(QMessageBox::NoIcon, "Gesso", question, buttons, &window);
  box.setTextFormat(Qt::PlainText);
  box.setDefaultButton(usual);
  return box.exec();
}

}  // namespace

void GraphFiles::begin(const Path& file) {
  QStringList faults;
  std::vector<Recovered> drafts = recoverDrafts(faults);
  const bool hasDrafts = !drafts.empty();
  const auto restore = [&](Recovered& draft) {
    tabs_.add(new GraphTab(services_, std::move(draft.source), std::move(draft.file)), false);
  };
  for (const Path& path : file.empty() ? settings::openFiles() : std::vector<Path>()) {
    const auto draft = std::ranges::find_if(
        drafts, [&](const Recovered& one) { return one.source.origin.path == path; });
    const std::vector<GraphTab*> tabs = tabs_.all();
    const auto open = std::ranges::find_if(
        tabs, [&](GraphTab* tab) { return tab->document().origin().path == path; });
    std::error_code unreadable;
    if (draft != drafts.end()) {
      restore(*draft);
      drafts.erase(draft);
    } else if (open != tabs.end()) {
      tabs_.bringForward(**open);
    } else if (std::filesystem::exists(path, unreadable)) {
      load(path, faults);
    }
  }
  std::ranges::for_each(drafts, restore);
  if (!file.empty()) load(file, faults);
  if (file.empty() && tabs_.count() == 0) load(firstStarter(services_.engine.options()), faults);
  if (tabs_.count() == 0) startNew();
  connect(&tabs_, &GraphTabs::changed, this, &GraphFiles::rememberTabs);
  rememberTabs();
  if (hasDrafts) emit noted(tr("Gesso did not close last time. Your unsaved work is restored."));
  if (!faults.isEmpty()) emit failed(faults.join('\n'));
}

// Not starter graphs, or one self-test would replace the first graph, and its offer, for good.
void GraphFiles::rememberTabs() {
  std::vector<Path> paths;
  std::vector<GraphTab*> tabs = tabs_.all();
  tabs.push_back(&tabs_.current());  // Opening it again brings it forward.
  for (GraphTab* tab : tabs) {
    const Path& path = tab->document().origin().path;
    if (!path.empty() && !isStarter(path)) paths.push_back(path);
  }
  settings::setOpenFiles(paths);
}

void GraphFiles::startNew() {
  tabs_.add(new GraphTab(services_, {}), false);
  emit succeeded();
}

bool GraphFiles::load(const Path& path, QStringList& faults) {
  for (GraphTab* tab : tabs_.all()) {
    // A starter, a prompt or a picture that has been edited is no longer what its file holds.
    const Document& document = tab->document();
    std::error_code missing;
    if (std::filesystem::equivalent(document.origin().path, path, missing) &&
        (document.origin().writable || !document.isModified())) {
      tabs_.bringForward(*tab);
      return true;
    }
  }
  try {
    addImported(readFile(path, largestGraphFileBytes), std::filesystem::absolute(path));
    if (!isStarter(path)) settings::noteRecentFile(std::filesystem::absolute(path));
    return true;
  } catch (const std::exception& error) {
    faults << error.what();
    return false;
  }
}

void GraphFiles::addImported(std::string_view bytes, const Path& path) {
  const Surroundings surroundings = surroundingsOf(services_);
  ImportedGraph imported =
      beginImport(bytes, path.empty() ? "the pasted text" : path.string(), surroundings);
  if (imported.container == Container::Bundle) services_.images.rescan();
  const bool isNative =
      imported.format == GraphFormat::Gesso && imported.container == Container::Text;
  Graph graph = imported.format == GraphFormat::Gesso
                    ? imported.graph
                    : withRoomMade(imported.graph, services_.catalogue);
  auto* tab = new GraphTab(services_, {std::move(graph), {path, isNative && !isStarter(path)}});
  if (!isStarter(path)) {
    auto* bar = new ImportBar(tab->document(), std::move(imported), surroundings, tab);
    connect(bar, &ImportBar::modelsFolderWanted, &tab->view().editors(),
            &Editors::modelsFolderWanted);
    connect(&services_.models, &ModelLibrary::scanned, bar,
            [this, bar] { bar->searchAgain(surroundingsOf(services_)); });
    tab->addBar(bar);
  }
  tabs_.add(tab, true);
}

bool GraphFiles::openParameters(const QString& text) {
  if (text.trimmed().startsWith('{') && text.trimmed().endsWith('}')) return false;
  try {
    addImported(text.toStdString(), {});
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool GraphFiles::open(const Path& path) {
  QStringList faults;
  if (load(path, faults)) {
    emit succeeded();
  } else {
    emit failed(faults.front());
  }
  return faults.isEmpty();
}

void GraphFiles::openGraph(const Graph& graph) {
  tabs_.add(new GraphTab(services_, {graph}), true);
  window_.activateWindow();
}

bool GraphFiles::chooseAndOpen() {
  const QString path = QFileDialog::getOpenFileName(
      &window_, tr("Open a Graph"), startFolder(),
      tr("Graphs and pictures (*.json *.png *.jpg *.jpeg *.webp *.mp4 *.tif "
         "*.tiff *.exr *.avif *.txt *.zip);;All files (*)"));
  return !path.isEmpty() && open(pathFromQt(path));
}

bool GraphFiles::save(GraphTab& tab) {
  const Origin& origin = tab.document().origin();
  return origin.writable ? write(tab, Path(origin.path)) : saveAs(tab);
}

bool GraphFiles::saveAs(GraphTab& tab) {
  const Path path =
      askWhere(tr("Save the Graph"), tr("Gesso graphs (*.gesso.json)"), ".gesso.json");
  return !path.empty() && write(tab, path);
}

Path GraphFiles::askWhere(const QString& title, const QString& filter, const QString& suffix) {
  const Path& from = tabs_.current().document().origin().path;
  const QString stem = from.empty() ? tr("untitled") : stemOf(pathToQt(from.filename()));
  // The name that is written may differ from the one typed, so the dialog cannot ask about it.
  const QString typed =
      QFileDialog::getSaveFileName(&window_, title, QDir(startFolder()).filePath(stem + suffix),
                                   filter, nullptr, QFileDialog::DontConfirmOverwrite);
  if (typed.isEmpty()) return {};
  const QFileInfo target(typed.endsWith(suffix) ? typed : stemOf(typed) + suffix);
  if (target.exists() &&
      ask(window_, tr("%1 already exists. Replace it?").arg(target.fileName()),
          QMessageBox::Yes | QMessageBox::Cancel, QMessageBox::Cancel) != QMessageBox::Yes) {
    return {};
  }
  return pathFromQt(target.absoluteFilePath());
}

bool GraphFiles::mayDiscard(GraphTab& tab) {
  tab.view().editors().finish();
  if (!tab.document().isModified()) return true;
  tabs_.bringForward(tab);
  const int answer =
      ask(window_, tr("Save the changes to “%1”?").arg(tab.displayName()),
          QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save(tab));
}

bool GraphFiles::close(GraphTab& tab) {
  if (!mayDiscard(tab)) return false;
  if (tabs_.count() == 1) startNew();
  tabs_.remove(tab);
  return true;
}

bool GraphFiles::mayQuit() {
  const std::vector<GraphTab*> tabs = tabs_.all();
  if (!std::ranges::all_of(tabs, [this](GraphTab* tab) { return mayDiscard(*tab); })) return false;
  for (GraphTab* tab : tabs) tab->autosave().discard();
  return true;
}

bool GraphFiles::write(GraphTab& tab, const Path& path) {
  try {
    saveGraph(tab.document().root(), path);
  } catch (const std::exception& error) {
    emit failed(error.what());
    return false;
  }
  settings::noteRecentFile(path);
  tab.document().markSaved(path);
  emit succeeded();
  return true;
}

QString GraphFiles::startFolder() const {
  const Path& path = tabs_.current().document().origin().path;
  if (!path.empty() && !isStarter(path)) return pathToQt(path.parent_path());
  const std::vector<Path> recent = settings::recentFiles();
  return recent.empty() ? QDir::homePath() : pathToQt(recent.front().parent_path());
}

}  // namespace gesso::ui
