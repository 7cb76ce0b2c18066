#pragma once

#include <QObject>
#include <memory>
#include <thread>

#include "engine/jobs/preview/download_preview.h"
#include "ui/services/services.h"

namespace gesso::ui {

// What a graph's missing models weigh, and what a run would then take on this machine.
struct DownloadForecast {
  std::vector<CatalogueModel> models;  // With their sizes and licences, if the hub answered.
  std::optional<Forecast> run;
  std::string fault;  // Why there is no `run`.
};

// Makes a DownloadForecast from the models' headers on the hub, only when it is asked to.
class DownloadForecaster : public QObject {
  Q_OBJECT

 public:
  explicit DownloadForecaster(Services& services);

  // Each calls off what an earlier call asked for.
  void ask(Graph graph);
  // Only the sizes and licences.
  void describe(std::vector<CatalogueModel> models);
  void cancel();

 signals:
  void answered(const gesso::ui::DownloadForecast& forecast);
  void described(const std::vector<gesso::CatalogueModel>& models);

 private:
  // `work` runs on the thread, and gives what is then to be done on this one.
  void start(std::function<std::function<void()>(const std::stop_token&)> work);
  void plan(Job job, std::shared_ptr<const DownloadPreview> preview);
  void follow(const Event& event);

  Services& services_;
  std::uint64_t turn_ = 0;
  std::shared_ptr<const DownloadPreview> preview_;  // Whose files the engine is reading.
  std::optional<JobId> planning_;
  DownloadForecast forecast_;
  std::jthread thread_;  // Last: it uses the rest.
};

}  // namespace gesso::ui
