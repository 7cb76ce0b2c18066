#include "ui/shell/menus.h"

#include <QDir>
#include <QMenuBar>

#include "engine/formats/graph_file.h"
#include "ui/canvas/graph_view.h"
#include "ui/document/graph_source.h"
#include "ui/document/qt_text.h"
#include "ui/shell/main_window.h"

namespace gesso::ui {
namespace {

using Keys = QList<QKeySequence>;

QString starterTitle(const Path& path) {
  try {
    if (const Graph graph = loadGraph(path); !graph.title.empty()) return toQt(graph.title);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): opening it reports the fault.
  }
  return pathToQt(path.filename());
}

class Menus {
  Q_DECLARE_TR_FUNCTIONS(Menus)

 public:
  explicit Menus(MainWindow& window) : window_(window), view_(window.view()) {}

  void addFileMenu() {
    GraphFiles& files = window_.files();
    QMenu* menu = window_.menuBar()->addMenu(tr("&File"));
    add(menu, tr("&New"), {Qt::CTRL | Qt::Key_N}, [&files] { files.startNew(); });
    add(menu, tr("&Open…"), {Qt::CTRL | Qt::Key_O}, [&files] { files.chooseAndOpen(); });
    QMenu* starters = menu->addMenu(tr("S&tarter Graphs"));
    for (const QFileInfo& file : QDir(pathToQt(starterFolder())).entryInfoList({"*.gesso.json"})) {
      const Path path = pathFromQt(file.filePath());
      add(starters, starterTitle(path).replace('&', "&&"), {},
          [&files, path] { files.open(path); });
    }
    menu->addSeparator();
    add(menu, tr("&Save"), {Qt::CTRL | Qt::Key_S}, [&files] { files.save(); });
    add(menu, tr("Save &As…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_S}, [&files] { files.saveAs(); });
    menu->addSeparator();
    add(menu, tr("Add &Models Folder…"), {}, [&window = window_] { window.addModelsFolder(); });
    menu->addSeparator();
    add(menu, tr("&Quit"), {Qt::CTRL | Qt::Key_Q}, [&window = window_] { window.close(); });
  }

  void addEditMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&Edit"));
    addHistory(menu);
    menu->addSeparator();
    onCanvas(add(menu, tr("&Add Node…"), {Qt::Key_Tab}, [&view = view_] { view.offerNodes(); }));
    QAction* rename = onCanvas(
        add(menu, tr("Re&name"), {Qt::Key_F2}, [&view = view_] { view.renameSelection(); }));
    QAction* erase = onCanvas(add(menu, tr("&Delete"), {Qt::Key_Delete, Qt::Key_Backspace},
                                  [&view = view_] { view.deleteSelection(); }));
    GraphScene& scene = view_.graphScene();
    add(menu, tr("&Select All"), {Qt::CTRL | Qt::Key_A}, [&scene] { scene.selectAll(); });

    const auto followSelection = [&scene, rename, erase] {
      const qsizetype count = scene.selectedItems().size();
      rename->setEnabled(count == 1);
      erase->setEnabled(count > 0);
    };
    followSelection();
    QObject::connect(&scene, &GraphScene::selectionChanged, menu, followSelection);
    auto* nodeMenu = new QMenu(&window_);
    nodeMenu->addActions({rename, erase});
    QObject::connect(&view_, &GraphView::nodeMenuWanted, nodeMenu,
                     [nodeMenu](QPoint position) { nodeMenu->popup(position); });
  }

  void addViewMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&View"));
    const auto zoomBy = [&view = view_](qreal factor) {
      return [&view, factor] { view.zoomBy(factor, view.rect().center()); };
    };
    add(menu, tr("&Fit"), {Qt::Key_Period}, [&view = view_] { view.fit(); });
    add(menu, tr("Zoom &In"), {Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Equal}, zoomBy(1.25));
    add(menu, tr("Zoom &Out"), {Qt::CTRL | Qt::Key_Minus}, zoomBy(0.8));
  }

  void addRunMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&Run"));
    QAction* run = menu->addAction(tr("&Run"), &window_, &MainWindow::run);
    run->setShortcuts({Qt::CTRL | Qt::Key_Enter, Qt::CTRL | Qt::Key_Return});
    run->setAutoRepeat(false);
    QAction* cancel = menu->addAction(tr("&Cancel"), &window_, &MainWindow::cancel);
    cancel->setShortcuts({Qt::CTRL | Qt::ALT | Qt::Key_Enter, Qt::CTRL | Qt::ALT | Qt::Key_Return});
    Runner* runner = &window_.runner();
    QAction* pause = menu->addAction(tr("&Pause and Free Memory"), runner, &Runner::setPaused);
    pause->setCheckable(true);
    pause->setShortcut(Qt::CTRL | Qt::ALT | Qt::Key_P);
    QObject::connect(runner, &Runner::pausedChanged, pause, &QAction::setChecked);
  }

 private:
  // The action first takes in whatever is being typed.
  QAction* add(QMenu* menu, const QString& text, const Keys& keys, std::function<void()> act) {
    QAction* action = menu->addAction(text, &window_, [&view = view_, act = std::move(act)] {
      view.editors().finish();
      act();
    });
    action->setShortcuts(keys);
    return action;
  }

  // The keys work only while the canvas itself has the focus.
  QAction* onCanvas(QAction* action) {
    action->setShortcutContext(Qt::WidgetShortcut);
    view_.addAction(action);
    return action;
  }

  void addHistory(QMenu* menu) {
    QUndoStack& stack = window_.document().undoStack();
    QAction* undo = add(menu, {}, {Qt::CTRL | Qt::Key_Z}, [&stack] { stack.undo(); });
    QAction* redo = add(menu, {}, {Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y},
                        [&stack] { stack.redo(); });
    const auto followHistory = [&stack, undo, redo] {
      undo->setEnabled(stack.canUndo());
      undo->setText(tr("&Undo %1").arg(stack.undoText()).trimmed());
      redo->setEnabled(stack.canRedo());
      redo->setText(tr("&Redo %1").arg(stack.redoText()).trimmed());
    };
    followHistory();
    QObject::connect(&stack, &QUndoStack::indexChanged, menu, followHistory);
  }

  MainWindow& window_;
  GraphView& view_;
};

}  // namespace

void addMenus(MainWindow& window) {
  Menus menus(window);
  menus.addFileMenu();
  menus.addEditMenu();
  menus.addViewMenu();
  menus.addRunMenu();
}

}  // namespace gesso::ui
