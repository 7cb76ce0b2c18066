#include "ui/services/store_link.h"

#include "ui/document/qt_text.h"

namespace gesso::ui {

StoreLink::StoreLink(const Path& folder)
    : thread_(
          folder,
          [this](const std::string& why) {
            report(toQt(why) + ' ' +
                   tr("For now, the queue and the gallery last only while this window is open."));
          },
          [this](const std::string& why) { report(toQt(why)); }) {}

void StoreLink::report(const QString& message) {
  const bool isRepeat = message == lastFailure_ && !quietUntil_.hasExpired();
  lastFailure_ = message;
  quietUntil_.setRemainingTime(std::chrono::minutes(1));
  if (isRepeat) return;
  QMetaObject::invokeMethod(this, [this, message] { emit failed(message); }, Qt::QueuedConnection);
}

}  // namespace gesso::ui
