#pragma once

#include <QObject>
#include <QTimer>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ui/services/engine_link.h"

namespace gesso::ui {

// What the next run may have, and what it would then take. It plans again, shortly after the graph,
// the caps or the pins change, and after a run or an unload.
class Forecaster : public QObject {
  Q_OBJECT

 public:
  explicit Forecaster(EngineLink& engine);

  // The graph on the canvas with its folders filled in, or nothing while it has errors.
  void setJob(std::optional<Job> job);
  const std::optional<Job>& job() const { return job_; }

  // Runs must be submitted with these too.
  void setCaps(MemoryCaps caps);
  MemoryCaps caps() const { return caps_; }

  // For every job of the engine's, from the next one on.
  void setPinned(const std::string& model, bool pinned);
  const std::set<std::string>& pinnedModels() const { return pinnedModels_; }

  // The last answer stands until the next comes, which a run in progress or a pause holds up.
  const std::optional<Forecast>& forecast() const { return forecast_; }
  // Why there is no forecast: a refusal with its remedy, or what the dry run found wrong.
  const std::vector<Problem>& problems() const { return problems_; }
  bool isCurrent() const { return !delay_.isActive() && !planning_; }

 signals:
  // Any of the above.
  void changed();

 private:
  void planSoon();
  void plan();
  void follow(const Event& event);

  EngineLink& engine_;
  QTimer delay_;
  std::optional<Job> job_;
  MemoryCaps caps_;
  std::set<std::string> pinnedModels_;
  std::optional<JobId> planning_;
  std::optional<Forecast> arrived_;  // Of the plan under way.
  std::optional<Forecast> forecast_;
  std::vector<Problem> problems_;
  std::optional<JobId> running_;  // A real job, which changes what is resident and cached.
};

}  // namespace gesso::ui
