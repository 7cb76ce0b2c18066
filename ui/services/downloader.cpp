#include "ui/services/downloader.h"

namespace gesso::ui {

// Progress comes with every chunk, far faster than it is worth showing, so the latest is sampled.
Downloader::Downloader() {
  reportTimer_.setInterval(std::chrono::milliseconds(50));
  connect(&reportTimer_, &QTimer::timeout, this, [this] {
    if (const auto progress = takeProgress()) emit progressed(*progress);
  });
}

std::optional<DownloadProgress> Downloader::takeProgress() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(unreported_, std::nullopt);
}

void Downloader::start(const CatalogueModel& model, const ModelFolders& folders) {
  if (isBusy()) return;
  unreported_.reset();
  reportTimer_.start();
  thread_ = std::jthread(
      [this, model, folders](const std::stop_token& stop) { fetch(model, folders, stop); });
}

void Downloader::fetch(const CatalogueModel& model, const ModelFolders& folders,
                       const std::stop_token& stop) {
  const auto report = [this](const DownloadProgress& progress) {
    const std::scoped_lock lock(mutex_);
    unreported_ = progress;
  };
  try {
    downloadModel(model, folders.downloadFolder(), report, stop);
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
        reportTimer_.stop();
        emit ended(end, message);
      },
      Qt::QueuedConnection);
}

}  // namespace gesso::ui
