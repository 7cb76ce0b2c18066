#pragma once

#include <QObject>
#include <thread>

#include "engine/hub/download.h"

namespace gesso::ui {

enum class DownloadEnd : std::uint8_t { Done, Cancelled, HubUnavailable, Failed };

// Fetches one catalogue model at a time on a thread of its own.
class Downloader : public QObject {
  Q_OBJECT

 public:
  bool isBusy() const { return thread_.joinable(); }
  void start(const CatalogueModel& model, const Path& modelsFolder);
  void cancel() { thread_.request_stop(); }

 signals:
  void progressed(const gesso::DownloadProgress& progress);
  void ended(gesso::ui::DownloadEnd end, const QString& message);

 private:
  void fetch(const CatalogueModel& model, const Path& modelsFolder, const std::stop_token& stop);
  void finish(DownloadEnd end, const QString& message = {});

  std::jthread thread_;
};

}  // namespace gesso::ui
