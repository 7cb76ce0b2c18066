#pragma once

#include <QMainWindow>

#include "ui/shell/docks.h"
#include "ui/shell/graph_files.h"
#include "ui/shell/run_control.h"

namespace gesso::ui {

class ProblemsPanel;
class StatusBar;

// Owns the services, and connects them to the tabs and the panels.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow(const StudioOptions& options, NodeCatalogue catalogue);
  ~MainWindow() override;

  Services& services() { return services_; }
  GraphTabs& tabs() { return *tabs_; }
  GraphFiles& files() { return files_; }
  RunControl& runControl() { return runControl_; }
  Docks& docks() { return docks_; }
  // Of the tab in front.
  Document& document() { return tabs_->current().document(); }
  GraphView& view() { return tabs_->current().view(); }

  void addModelsFolder();

 protected:
  void closeEvent(QCloseEvent* event) override;
  void changeEvent(QEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void arrangeCentre();
  void addPanels();
  void connectNotices();
  void adopt(GraphTab* tab);
  void showTitle();
  void showProblems();
  void showForecast();
  void takeFile(const Path& path, QPoint point);
  void takeImage(const Path& path, const std::optional<InputRef>& input, QPoint point);

  Services services_;
  GraphTabs* tabs_;
  NoticeBar* notice_;
  ModelOffer* offer_;
  RunBar* runBar_;
  ProblemsPanel* problems_;
  StatusBar* status_;
  GraphFiles files_;
  RunControl runControl_;
  Docks docks_;
};

}  // namespace gesso::ui
