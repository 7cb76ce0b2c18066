#include "ui/services/forecaster.h"

#include <utility>

namespace gesso::ui {
namespace {

constexpr std::chrono::milliseconds quietTime(150);

// So that moving a node plans nothing.
void dropLayouts(Graph& graph) {
  graph.layout = {};
  for (Graph& subgraph : graph.subgraphs) subgraph.layout = {};
}

bool plansAlike(const Job& a, const Job& b) {
  return a.graph == b.graph && a.targets == b.targets && a.modelFolders == b.modelFolders &&
         a.inputFolder == b.inputFolder;
}

}  // namespace

Forecaster::Forecaster(EngineLink& engine) : engine_(engine) {
  delay_.setSingleShot(true);
  delay_.setInterval(quietTime);
  connect(&delay_, &QTimer::timeout, this, &Forecaster::plan);
  connect(&engine, &EngineLink::received, this, &Forecaster::follow);
  // The next worker holds nothing.
  connect(&engine, &EngineLink::pausedChanged, this, &Forecaster::planSoon);
  connect(&engine, &EngineLink::retuned, this, &Forecaster::planSoon);
}

void Forecaster::setJob(std::optional<Job> job) {
  if (job) dropLayouts(job->graph);
  if (job && job_ ? plansAlike(*job, *job_) : !job && !job_) return;
  job_ = std::move(job);
  planSoon();
}

void Forecaster::setCaps(MemoryCaps caps) {
  if (std::exchange(caps_, caps) != caps) planSoon();
}

void Forecaster::setPinned(const std::string& model, bool pinned) {
  if (!(pinned ? pinnedModels_.insert(model).second : pinnedModels_.erase(model) > 0)) return;
  engine_.client().setPinnedModels(pinnedModels_);
  planSoon();
}

void Forecaster::planSoon() {
  if (const auto outdated = std::exchange(planning_, std::nullopt))
    engine_.client().cancel(*outdated);
  if (job_) {
    delay_.start();
  } else {
    delay_.stop();
    forecast_.reset();
    problems_.clear();
  }
  emit changed();
}

void Forecaster::plan() {
  Job job = *job_;
  job.planOnly = job.plansForThisMachine = true;
  job.caps = caps_;
  arrived_.reset();
  planning_ = engine_.client().submit(std::move(job));
}

void Forecaster::follow(const Event& event) {
  if (const auto* planned = std::get_if<Forecast>(&event)) {
    if (planned->job == planning_) arrived_ = *planned;
  } else if (const auto* memory = std::get_if<MemoryUse>(&event)) {
    if (!running_ && !memory->evictions.empty()) planSoon();
  } else if (const auto* started = std::get_if<NodeStarted>(&event)) {
    running_ = started->job;
  } else if (const auto* finished = std::get_if<JobFinished>(&event)) {
    if (finished->job == running_) {
      running_.reset();
      // A plan that waited behind the run has yet to be made.
      if (!planning_) planSoon();
    }
    if (finished->job != planning_) return;
    planning_.reset();
    forecast_ = std::exchange(arrived_, std::nullopt);
    problems_ = finished->problems;
    std::erase_if(problems_,
                  [](const Problem& found) { return found.severity != Severity::Error; });
    emit changed();
  }
}

}  // namespace gesso::ui
