#include "ui/services/download_forecaster.h"

#include <algorithm>

#include "engine/library/downloads/look_up.h"

namespace gesso::ui {
namespace {

std::string firstErrorOf(const std::vector<Problem>& problems) {
  const auto error = std::ranges::find(problems, Severity::Error, &Problem::severity);
  return error == problems.end() ? "" : error->message;
}

}  // namespace

DownloadForecaster::DownloadForecaster(Services& services) : services_(services) {
  connect(&services.engine, &EngineLink::received, this, &DownloadForecaster::follow);
}

void DownloadForecaster::ask(Graph graph) {
  start([this, job = services_.jobFor(std::move(graph)), folders = services_.models.folders(),
         catalogue = services_.models.downloads()](const std::stop_token& stop) {
    auto preview = std::make_shared<const DownloadPreview>(job.graph, services_.catalogue, folders,
                                                           catalogue, job.inputFolder, stop);
    return [this, job, preview = std::move(preview)] { plan(job, preview); };
  });
}

void DownloadForecaster::describe(std::vector<CatalogueModel> models) {
  start([this, models = std::move(models)](const std::stop_token& stop) mutable {
    for (CatalogueModel& model : models) model = lookUp(model, stop);
    return [this, known = std::move(models)] { emit described(known); };
  });
}

void DownloadForecaster::cancel() {
  ++turn_;
  thread_.request_stop();
  if (const auto job = std::exchange(planning_, std::nullopt))
    services_.engine.client().cancel(*job);
  preview_.reset();
}

void DownloadForecaster::start(std::function<std::function<void()>(const std::stop_token&)> work) {
  cancel();
  thread_ = std::jthread([this, work = std::move(work), turn = turn_](const std::stop_token& stop) {
    std::function<void()> then;
    try {
      then = work(stop);
    } catch (const std::exception& error) {
      then = [this, fault = std::string(error.what())] { emit answered({.fault = fault}); };
    }
    QMetaObject::invokeMethod(
        this,
        [this, turn, then = std::move(then)] {
          if (turn == turn_) then();
        },
        Qt::QueuedConnection);
  });
}

void DownloadForecaster::plan(Job job, std::shared_ptr<const DownloadPreview> preview) {
  forecast_ = {.models = preview->models(), .fault = firstErrorOf(preview->problems())};
  if (!forecast_.fault.empty()) return emit answered(forecast_);
  emit described(forecast_.models);
  preview_ = std::move(preview);
  const std::vector<Path>& roots = preview_->folders().roots();
  job.modelFolders = {roots.begin(), roots.end()};
  job.planOnly = job.plansForThisMachine = true;
  planning_ = services_.engine.client().submit(std::move(job));
}

void DownloadForecaster::follow(const Event& event) {
  if (const auto* planned = std::get_if<Forecast>(&event); planned && planned->job == planning_)
    forecast_.run = *planned;
  const auto* finished = std::get_if<JobFinished>(&event);
  if (finished == nullptr || finished->job != planning_) return;
  planning_.reset();
  preview_.reset();
  if (finished->status != JobStatus::Done) forecast_.run.reset();
  forecast_.fault = firstErrorOf(finished->problems);
  emit answered(forecast_);
}

}  // namespace gesso::ui
