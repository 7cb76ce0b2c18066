#include "ui/services/store_link.h"

#include "ui/document/qt_text.h"

namespace gesso::ui {

StoreLink::StoreLink(const Path& folder) {
  thread_.setMaxThreadCount(1);
  thread_.start([this, folder] {
    try {
      store_ = std::make_unique<Store>(folder);
    } catch (const std::exception& error) {
      store_ = std::make_unique<Store>();
      isTemporary_ = true;
      report(toQt(error.what()) + ' ' +
             tr("For now, the queue and the gallery last only while this window is open."));
    }
  });
}

StoreLink::~StoreLink() { thread_.waitForDone(); }

void StoreLink::post(std::function<void(Store&)> work) {
  thread_.start([this, work = std::move(work)] {
    try {
      work(*store_);
    } catch (const std::exception& error) {
      report(toQt(error.what()));
    }
  });
}

void StoreLink::report(const QString& message) {
  const bool isRepeat = message == lastFailure_ && !quietUntil_.hasExpired();
  lastFailure_ = message;
  quietUntil_.setRemainingTime(std::chrono::minutes(1));
  if (isRepeat) return;
  QMetaObject::invokeMethod(this, [this, message] { emit failed(message); }, Qt::QueuedConnection);
}

}  // namespace gesso::ui
