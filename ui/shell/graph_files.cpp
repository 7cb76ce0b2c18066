#include "ui/shell/graph_files.h"

#include <QFileDialog>
#include <QMessageBox>

#include "engine/formats/graph_file.h"
#include "ui/canvas/auto_layout.h"
#include "ui/document/graph_source.h"
#include "ui/document/qt_text.h"

namespace gesso::ui {
namespace {

constexpr QLatin1StringView nativeSuffix(".gesso.json");

QString withNativeSuffix(QString name) {
  if (name.endsWith(nativeSuffix)) return name;
  for (const char* suffix : {".json", ".png", ".gesso"}) {
    if (name.endsWith(suffix, Qt::CaseInsensitive)) name.truncate(name.lastIndexOf('.'));
  }
  return name + nativeSuffix;
}

int ask(QWidget& window, const QString& question, QMessageBox::StandardButtons buttons,
        QMessageBox::StandardButton usual) {
  QMessageBox box(QMessageBox::NoIcon, "Gesso", question, buttons, &window);
  box.setTextFormat(Qt::PlainText);
  box.setDefaultButton(usual);
  return box.exec();
}

}  // namespace

bool GraphFiles::startNew() {
  if (!mayDiscard()) return false;
  document_.reset({}, {});
  emit succeeded();
  return true;
}

bool GraphFiles::open(const Path& path) {
  if (!mayDiscard()) return false;
  try {
    GraphSource source = readGraphSource(path);
    placeNodes(source.graph, document_.catalogue());
    document_.reset(std::move(source.graph), std::move(source.origin));
  } catch (const std::exception& error) {
    emit failed(error.what());
    return false;
  }
  emit succeeded();
  return true;
}

bool GraphFiles::chooseAndOpen() {
  const QString path =
      QFileDialog::getOpenFileName(&window_, tr("Open a Graph"), startFolder(),
                                   tr("Graphs and pictures (*.json *.png);;All files (*)"));
  return !path.isEmpty() && open(pathFromQt(path));
}

bool GraphFiles::save() {
  return document_.origin().writable ? write(document_.origin().path) : saveAs();
}

bool GraphFiles::saveAs() {
  const Path& from = document_.origin().path;
  const QString name = withNativeSuffix(from.empty() ? tr("untitled") : pathToQt(from.filename()));
  // The name that is written may differ from the one typed, so the dialog cannot ask about it.
  const QString typed = QFileDialog::getSaveFileName(
      &window_, tr("Save the Graph"), QDir(startFolder()).filePath(name),
      tr("Gesso graphs (*.gesso.json)"), nullptr, QFileDialog::DontConfirmOverwrite);
  if (typed.isEmpty()) return false;
  const QFileInfo target(withNativeSuffix(typed));
  if (target.exists() &&
      ask(window_, tr("%1 already exists. Replace it?").arg(target.fileName()),
          QMessageBox::Yes | QMessageBox::Cancel, QMessageBox::Cancel) != QMessageBox::Yes) {
    return false;
  }
  return write(pathFromQt(target.absoluteFilePath()));
}

bool GraphFiles::mayDiscard() {
  if (!document_.isModified()) return true;
  const int answer =
      ask(window_, tr("Save the changes to “%1”?").arg(displayName()),
          QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

QString GraphFiles::displayName() const {
  const Path& path = document_.origin().path;
  if (path.empty()) return tr("Untitled");
  const std::string& title = document_.graph().title;
  return isStarter(path) && !title.empty() ? toQt(title) : pathToQt(path.filename());
}

bool GraphFiles::write(const Path& path) {
  try {
    saveGraph(document_.graph(), path);
  } catch (const std::exception& error) {
    emit failed(error.what());
    return false;
  }
  document_.markSaved(Path(path));
  emit succeeded();
  return true;
}

QString GraphFiles::startFolder() const {
  const Path& path = document_.origin().path;
  return path.empty() || isStarter(path) ? QDir::homePath() : pathToQt(path.parent_path());
}

}  // namespace gesso::ui
