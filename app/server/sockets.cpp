#include "app/server/sockets.h"

namespace gesso::server {

Message messageOf(const std::string& type, const Json& data) {
  return {.bytes = compactJson({{"type", type}, {"data", data}}),
          .isDispensable = type == "progress" || type == "status"};
}

Sockets::Listener::Listener(Sockets& sockets, std::string clientId, const Message& greeting,
                            std::function<bool(const Message&)> write)
    : sockets_(sockets),
      clientId_(std::move(clientId)),
      write_(std::move(write)),
      writer_([this](const std::stop_token& stop) { drain(stop); }) {
  // Together, so that a client which has its greeting misses nothing.
  const std::scoped_lock lock(sockets_.mutex_);
  sockets_.listeners_.push_back(this);
  post(greeting);
}

Sockets::Listener::~Listener() {
  const std::scoped_lock lock(sockets_.mutex_);
  sockets_.listeners_.remove(this);
}

// What a client misses in this way is still in the history.
void Sockets::Listener::post(const Message& message) {
  constexpr std::size_t bytesWhenBehind = 1 << 20;
  constexpr std::size_t mostBytes = 64 << 20;
  const std::scoped_lock lock(mutex_);
  if (waitingBytes_ > (message.isDispensable ? bytesWhenBehind : mostBytes)) return;
  waitingBytes_ += message.bytes.size();
  outbox_.push_back(message);
  posted_.notify_one();
}

void Sockets::Listener::drain(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [this] { return !outbox_.empty(); }) && !stop.stop_requested()) {
    const Message message = std::move(outbox_.front());
    outbox_.pop_front();
    waitingBytes_ -= message.bytes.size();
    lock.unlock();
    if (!write_(message)) return;
    lock.lock();
  }
}

void Sockets::send(const std::string& clientId, const Message& message) {
  const std::scoped_lock lock(mutex_);
  for (Listener* listener : listeners_) {
    if (clientId.empty() || listener->clientId_ == clientId) listener->post(message);
  }
}

}  // namespace gesso::server
