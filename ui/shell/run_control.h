#pragma once

#include <QObject>
#include <QPointer>

#include "ui/services/download_forecaster.h"
#include "ui/shell/graph_tabs.h"

namespace gesso::ui {

class ModelOffer;
class NoticeBar;
class RunBar;

// Runs the graph in front if it is sound, and otherwise shows what is in the way.
class RunControl : public QObject {
  Q_OBJECT

 public:
  RunControl(Services& services, GraphTabs& tabs, RunBar& bar, NoticeBar& notice,
             ModelOffer& offer);

  // With no targets, up to every output.
  void run(const std::vector<NodeId>& targets = {}) { start(targets, false); }
  void runSelection();
  void cancel();
  void cancelAll();

 signals:
  void submitted();

 private:
  void start(const std::vector<NodeId>& targets, bool followsDownload);
  void offerDownloads(const std::vector<std::string>& names);
  void forgetDownloadForecast();
  void adopt(GraphTab* tab);
  void followProblems();
  void forecast();
  void refuse(GraphTab& tab, const std::vector<Problem>& problems, bool followsDownload);
  void pointAtErrors(GraphTab& tab, const std::vector<Problem>& problems);

  Services& services_;
  GraphTabs& tabs_;
  RunBar& bar_;
  NoticeBar& notice_;
  ModelOffer& offer_;
  DownloadForecaster downloadForecaster_{services_};
  QPointer<GraphTab> awaitingDownload_;  // No other tab runs when the models are here.
  std::uint64_t epoch_ = 0;              // Changes to call off runs that are still being checked.
  std::uint64_t forecasts_ = 0;
};

}  // namespace gesso::ui
