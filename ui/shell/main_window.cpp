#include "ui/shell/main_window.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QFileDialog>
#include <QLabel>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QSplitter>
#include <QStandardPaths>
#include <QStatusBar>

#include "engine/core/locations.h"
#include "ui/canvas/graph_view.h"
#include "ui/document/graph_source.h"
#include "ui/document/qt_text.h"
#include "ui/panels/engine_meter.h"
#include "ui/panels/model_offer.h"
#include "ui/panels/notice_bar.h"
#include "ui/panels/picture_panel.h"
#include "ui/panels/run_bar.h"
#include "ui/shell/menus.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

QSettings settings() { return {pathToQt(configFolder() / "studio.ini"), QSettings::IniFormat}; }

Path outputFolderOf(const StudioOptions& options) {
  if (!options.outputFolder.empty()) return std::filesystem::absolute(options.outputFolder);
  if (environmentValue("GESSO_HOME")) return dataFolder() / "output";
  return pathFromQt(QStandardPaths::writableLocation(QStandardPaths::PicturesLocation)) / "Gesso";
}

QString droppedFile(const QDropEvent& event) {
  const QList<QUrl> urls = event.mimeData()->urls();
  return urls.isEmpty() ? QString() : urls.first().toLocalFile();
}

std::string wantedDownload(const std::vector<Problem>& problems) {
  for (const Problem& problem : problems) {
    if (problem.severity == Severity::Error && !problem.download.empty()) return problem.download;
  }
  return {};
}

// The engine's remedies name the command line, where the studio has a banner or a menu item.
std::string studioWording(const Problem& problem) {
  if (problem.severity == Severity::Error && !problem.download.empty()) {
    return "Not downloaded yet. Download it above, or choose another.";
  }
  constexpr std::string_view option = "--models DIR.";
  const std::string& message = problem.message;
  if (!message.ends_with(option)) return message;
  return message.substr(0, message.size() - option.size()) + "File → Add Models Folder.";
}

}  // namespace

MainWindow::MainWindow(const StudioOptions& options, NodeCatalogue catalogue)
    : outputFolder_(outputFolderOf(options)),
      document_(std::move(catalogue)),
      library_(options.modelFolders, document_.catalogue()),
      checker_(document_, library_),
      runner_(document_, options.engine),
      files_(*this, document_),
      view_(new GraphView(document_, library_)),
      notice_(new NoticeBar),
      offer_(new ModelOffer(library_)),
      runBar_(new RunBar),
      pictures_(new PicturePanel),
      meter_(new EngineMeter),
      splitter_(new QSplitter) {
  arrangePanels();
  addMenus(*this);
  connectDocument();
  connectRunner();
  setAcceptDrops(true);
  showTitle();
  openFirstGraph(options.file);
  for (const QString& fault : library_.faults()) notice_->addError(fault);
  view_->setFocus();
}

// The widgets refer to the members, so they go first.
MainWindow::~MainWindow() {
  view_->editors().finish();
  document_.undoStack().disconnect();
  view_->graphScene().disconnect();
  delete takeCentralWidget();
}

void MainWindow::arrangePanels() {
  auto* side = new QWidget;
  auto* sideLayout = new QVBoxLayout(side);
  sideLayout->setContentsMargins(14, 12, 14, 12);
  sideLayout->setSpacing(12);
  sideLayout->addWidget(runBar_);
  sideLayout->addWidget(pictures_, 1);
  splitter_->addWidget(view_);
  splitter_->addWidget(side);
  splitter_->setChildrenCollapsible(false);
  splitter_->setHandleWidth(1);
  splitter_->setSizes({7000, 3000});  // Proportions.

  setCentralWidget(new QWidget);
  auto* layout = new QVBoxLayout(centralWidget());
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(notice_);
  layout->addWidget(offer_);
  layout->addWidget(splitter_, 1);

  QLabel* hints = theme::plainLabel(this, "quiet");
  hints->setText(
      tr("Double-click to add a node  ·  Drag to pan  ·  Ctrl+drag to select  ·  "
         "Wheel to zoom  ·  Period to fit"));
  hints->setIndent(10);
  hints->setMinimumWidth(1);
  statusBar()->setSizeGripEnabled(false);
  statusBar()->addWidget(hints, 1);
  statusBar()->addPermanentWidget(meter_);

  if (!restoreGeometry(settings().value("geometry").toByteArray())) {
    constexpr QSize roomy(1560, 860);
    resize(roomy.boundedTo(screen()->availableSize()));
    if (size() != roomy) setWindowState(Qt::WindowMaximized);
  }
  splitter_->restoreState(settings().value("splitter").toByteArray());
}

void MainWindow::connectDocument() {
  connect(&document_.undoStack(), &QUndoStack::cleanChanged, this, &MainWindow::showTitle);
  connect(&document_, &Document::originChanged, this, [this] {
    showTitle();
    const Path& path = document_.origin().path;
    // Or one self-test would replace the starter graph, and its offer, at every later launch.
    if (!path.empty() && !isStarter(path)) settings().setValue("lastFile", pathToQt(path));
  });
  connect(&document_, &Document::wasReset, this, [this] {
    ++runEpoch_;
    runBar_->withdrawRefusal();
    view_->setFocus();
  });
  connect(&files_, &GraphFiles::failed, notice_, &NoticeBar::showError);
  connect(&files_, &GraphFiles::succeeded, notice_, &QWidget::hide);
  connect(&checker_, &ProblemChecker::changed, this, &MainWindow::showProblems);
  connect(&view_->editors(), &Editors::modelsFolderWanted, this, &MainWindow::addModelsFolder);
  connect(offer_, &ModelOffer::downloaded, this, &MainWindow::run);
  connect(offer_, &ModelOffer::neededChanged, runBar_,
          [this](bool needed) { runBar_->setPrimary(!needed); });
  connect(offer_, &ModelOffer::selfTestChosen, this, [this] {
    if (files_.open(starterFolder() / "hello.gesso.json")) run();
  });
}

void MainWindow::connectRunner() {
  connect(runBar_, &RunBar::runClicked, this, &MainWindow::run);
  connect(runBar_, &RunBar::cancelClicked, this, &MainWindow::cancel);
  connect(&runner_, &Runner::activityChanged, runBar_, &RunBar::showActivity);
  connect(&runner_, &Runner::jobsChanged, this,
          [this] { runBar_->showJobs(runner_.unfinishedJobs()); });
  connect(&runner_, &Runner::nodeChanged, &view_->graphScene(), &GraphScene::showRun);
  connect(&runner_, &Runner::jobStarted, pictures_, &PicturePanel::beginRun);
  connect(&runner_, &Runner::previewArrived, pictures_, &PicturePanel::showPreview);
  connect(&runner_, &Runner::resultArrived, pictures_, &PicturePanel::addResult);
  connect(&runner_, &Runner::memoryMeasured, meter_, &EngineMeter::showMemory);
  connect(&runner_, &Runner::engineReady, this, [this](const EngineReady& engine) {
    meter_->showEngine(engine);
    if (!engine.note.empty() && notice_->isHidden()) notice_->showNote(toQt(engine.note));
  });
  connect(&runner_, &Runner::engineStopped, this, [this](const QString& message) {
    meter_->showStopped();
    notice_->addError(message);
  });
  connect(&runner_, &Runner::jobFinished, this, [this](const JobFinished& result) {
    pictures_->endRun();
    if (result.status == JobStatus::Cancelled) return;
    checker_.setRunProblems(result.problems);
    pointAtErrors(result.problems);
  });
}

void MainWindow::openFirstGraph(const Path& file) {
  const Path last = pathFromQt(settings().value("lastFile").toString());
  std::error_code unreadable;
  const Path wanted = file.empty() && std::filesystem::exists(last, unreadable) ? last : file;
  if (!wanted.empty() && files_.open(wanted)) return;
  if (!file.empty()) return;
  const QString whyNotLast = notice_->message();
  if (files_.open(starterFolder() / "text-to-image.gesso.json") && !whyNotLast.isEmpty()) {
    notice_->showError(whyNotLast);
  }
}

void MainWindow::showTitle() {
  // Qt reads [*] as the place of the modified mark, and two of them as the text itself.
  setWindowTitle(files_.displayName().replace("[*]", "[*][*]") + "[*] — Gesso");
  setWindowModified(document_.isModified());
}

void MainWindow::showProblems() {
  std::vector<Problem> problems = checker_.problems();
  for (Problem& problem : problems) problem.message = studioWording(problem);
  view_->graphScene().showProblems(problems);
  offer_->setNeeded(wantedDownload(problems));
  if (!hasErrors(problems)) runBar_->withdrawRefusal();
}

void MainWindow::run() {
  if (!view_->editors().apply()) return;
  notice_->hide();
  checker_.setRunProblems({});
  checker_.check(
      [this, graph = document_.graph(), epoch = runEpoch_](const std::vector<Problem>& problems) {
        if (epoch == runEpoch_) submitIfSound(graph, problems);
      });
}

void MainWindow::submitIfSound(const Graph& graph, const std::vector<Problem>& problems) {
  if (!hasErrors(problems)) {
    const std::vector<Path>& roots = library_.folders().roots();
    runner_.submit({.graph = graph,
                    .modelFolders = {roots.begin(), roots.end()},
                    .outputFolder = outputFolder_.string()});
    return;
  }
  const std::string download = wantedDownload(problems);
  if (download.empty()) {
    pointAtErrors(problems);
  } else {
    offer_->setNeeded(download);
    // If the focus left a prompt, the next space that is typed would start the download.
    offer_->insist(!view_->editors().isOpen());
  }
  if (runner_.unfinishedJobs() > 0) return;
  runBar_->showRefusal(download.empty() ? tr("Not run: fix what is marked in red")
                                        : tr("Not run: the model is missing"));
}

void MainWindow::pointAtErrors(const std::vector<Problem>& problems) {
  QStringList general;
  NodeId first;
  for (const Problem& problem : problems) {
    if (problem.severity != Severity::Error) continue;
    if (problem.node.empty()) general << toQt(problem.message);
    if (first.empty()) first = problem.node;
  }
  if (!general.isEmpty()) notice_->showError(general.join('\n'));
  view_->reveal(first);
}

void MainWindow::cancel() {
  ++runEpoch_;
  runner_.cancelAll();
}

void MainWindow::addModelsFolder() {
  const QString folder =
      QFileDialog::getExistingDirectory(this, tr("Add a Models Folder"), QDir::homePath());
  if (folder.isEmpty()) return;
  try {
    library_.addFolder(pathFromQt(folder));
    notice_->showNote(tr("The models in %1 are now in the loaders' lists.").arg(folder));
  } catch (const Error& error) {
    notice_->showError(error.what());
  }
}

void MainWindow::closeEvent(QCloseEvent* event) {
  view_->editors().finish();
  event->setAccepted(files_.mayDiscard());
  if (!event->isAccepted()) return;
  settings().setValue("geometry", saveGeometry());
  settings().setValue("splitter", splitter_->saveState());
}

void MainWindow::changeEvent(QEvent* event) {
  // The user may have been away putting a model in its folder.
  if (event->type() == QEvent::ActivationChange && isActiveWindow()) library_.rescan();
  QMainWindow::changeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  event->setDropAction(Qt::CopyAction);
  event->setAccepted(!droppedFile(*event).isEmpty());
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->setDropAction(Qt::CopyAction);
  event->accept();
  // Later: a question about unsaved work would freeze the program that the file came from.
  QTimer::singleShot(0, this, [this, path = pathFromQt(droppedFile(*event))] {
    view_->editors().finish();
    files_.open(path);
  });
}

}  // namespace gesso::ui
