#include "ui/services/engine_link.h"

#include <utility>

namespace gesso::ui {

EngineLink::EngineLink(ClientOptions options)
    : options_(std::move(options)), client_(options_, [this](const Event& event) {
        QMetaObject::invokeMethod(
            this, [this, event] { emit received(event); }, Qt::QueuedConnection);
      }) {}

void EngineLink::setPaused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  client_.setPaused(paused);
  emit pausedChanged(paused);
}

void EngineLink::retune(const Tuning& tuning) {
  client_.retune(options_.tuning = tuning);
  emit retuned();
}

}  // namespace gesso::ui
