#include "ui/services/downloader.h"

#include <QDeadlineTimer>

namespace gesso::ui {

void Downloader::start(const CatalogueModel& model, const Path& modelsFolder) {
  if (isBusy()) return;
  thread_ = std::jthread([this, model, modelsFolder](const std::stop_token& stop) {
    fetch(model, modelsFolder, stop);
  });
}

void Downloader::fetch(const CatalogueModel& model, const Path& modelsFolder,
                       const std::stop_token& stop) {
  constexpr int reportEveryMilliseconds = 50;
  QDeadlineTimer nextReport(0);
  const auto report = [&](const DownloadProgress& progress) {
    if (!nextReport.hasExpired()) return;
    nextReport.setRemainingTime(reportEveryMilliseconds);
    QMetaObject::invokeMethod(
        this, [this, progress] { emit progressed(progress); }, Qt::QueuedConnection);
  };
  try {
    downloadModel(model, modelsFolder, report, stop);
    finish(DownloadEnd::Done);
  } catch (const Cancelled&) {
    finish(DownloadEnd::Cancelled);
  } catch (const HubUnavailable& error) {
    finish(DownloadEnd::HubUnavailable, error.what());
  } catch (const std::exception& error) {
    finish(DownloadEnd::Failed, error.what());
  }
}

void Downloader::finish(DownloadEnd end, const QString& message) {
  QMetaObject::invokeMethod(
      this,
      [this, end, message] {
        thread_.join();
        emit ended(end, message);
      },
      Qt::QueuedConnection);
}

}  // namespace gesso::ui
