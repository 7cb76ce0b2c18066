#pragma once

#include <QObject>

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
  void run(const std::vector<NodeId>& targets = {});
  void runSelection();
  void cancel();
  void cancelAll();

 signals:
  void submitted();

 private:
  void adopt(GraphTab* tab);
  void followProblems();
  void forecast();
  void refuse(GraphTab& tab, const std::vector<Problem>& problems);
  void pointAtErrors(GraphTab& tab, const std::vector<Problem>& problems);

  Services& services_;
  GraphTabs& tabs_;
  RunBar& bar_;
  NoticeBar& notice_;
  ModelOffer& offer_;
  std::uint64_t epoch_ = 0;  // Changes to call off runs that are still being checked.
  std::uint64_t forecasts_ = 0;
};

}  // namespace gesso::ui
