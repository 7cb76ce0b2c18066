#pragma once

#include <QObject>

#include "ui/batch/sheets.h"
#include "ui/services/background.h"
#include "ui/services/services.h"

namespace gesso::ui {

// Plans, renders and draws one batch, each on another thread.
class BatchSession : public QObject {
  Q_OBJECT

 public:
  struct Plan {
    std::shared_ptr<const Batch> batch;  // Null if there is a fault.
    Path outputFolder;
    FilePlaces places{ModelFolders()};
    std::size_t doneJobs = 0;
    bool mayHaveWork = false;  // Some job is not done, or only presumed to be.
    QStringList faults;
  };

  explicit BatchSession(Services& services) : services_(services) {}
  ~BatchSession() override;

  const Plan& plan() const { return plan_; }
  bool isBusy() const { return isBusy_; }

  // The request's own graphs are not read.
  void replan(const BatchRequest& request, const std::shared_ptr<const Graph>& graph,
              const std::string& name, const Path& outputFolder);
  // The window's engine is paused meanwhile, so that the batch has the whole device.
  void render();
  void drawSheets(SheetKind kind);
  void stop() { stop_.request_stop(); }

 signals:
  void planned();
  void progressed(int endedJobs, int jobs);
  void waiting(const QString& why);
  // `sheet` is the first that was drawn, if any was.
  void ended(const QString& message, bool isFault, const QString& sheet);

 private:
  struct Ending {
    QString message;
    bool isFault = false;
    QString sheet;
  };

  void work(std::function<Ending(const std::stop_token&)> task);
  void resumeEngine();

  Services& services_;
  Plan plan_;
  std::uint64_t plans_ = 0;
  bool isBusy_ = false;
  bool hasPausedEngine_ = false;
  std::stop_source stop_;
  Background background_;
};

}  // namespace gesso::ui
