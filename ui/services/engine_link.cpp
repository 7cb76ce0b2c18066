#include "ui/services/engine_link.h"

#include <utility>

namespace gesso::ui {

EngineLink::EngineLink(ClientOptions options)
    : client_(std::move(options), [this](const Event& event) {
        QMetaObject::invokeMethod(
            this, [this, event] { emit received(event); }, Qt::QueuedConnection);
      }) {}

void EngineLink::setPaused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  client_.setPaused(paused);
  emit pausedChanged(paused);
}

}  // namespace gesso::ui
