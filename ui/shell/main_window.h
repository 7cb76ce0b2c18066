#pragma once

#include <QMainWindow>

#include "ui/document/document.h"
#include "ui/services/model_library.h"
#include "ui/services/problem_checker.h"
#include "ui/services/runner.h"
#include "ui/shell/graph_files.h"
#include "ui/shell/studio_options.h"

class QSplitter;

namespace gesso::ui {

class EngineMeter;
class GraphView;
class ModelOffer;
class NoticeBar;
class PicturePanel;
class RunBar;

// Owns the document and the services, and connects them to the canvas and the panels.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow(const StudioOptions& options, NodeCatalogue catalogue);
  ~MainWindow() override;

  Document& document() { return document_; }
  GraphView& view() { return *view_; }
  GraphFiles& files() { return files_; }
  Runner& runner() { return runner_; }

  // Checks the graph, and queues it if nothing is wrong.
  void run();
  void cancel();
  void addModelsFolder();

 protected:
  void closeEvent(QCloseEvent* event) override;
  void changeEvent(QEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void arrangePanels();
  void connectDocument();
  void connectRunner();
  void openFirstGraph(const Path& file);
  void showTitle();
  void showProblems();
  void submitIfSound(const Graph& graph, const std::vector<Problem>& problems);
  void pointAtErrors(const std::vector<Problem>& problems);

  Path outputFolder_;
  Document document_;
  ModelLibrary library_;
  ProblemChecker checker_;
  Runner runner_;
  GraphFiles files_;
  std::uint64_t runEpoch_ = 0;  // Changes to call off runs that are still being checked.
  GraphView* view_;
  NoticeBar* notice_;
  ModelOffer* offer_;
  RunBar* runBar_;
  PicturePanel* pictures_;
  EngineMeter* meter_;
  QSplitter* splitter_;
};

}  // namespace gesso::ui
