#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "engine/core/json.h"

namespace gesso::server {

struct Message {
  std::string bytes;
  bool isBinary = false;
  bool isDispensable = false;  // A later one makes it useless.
};

Message messageOf(const std::string& type, const Json& data);

// The open WebSockets. Each has its own thread and outbox, so a client that stops reading holds up
// no one, and costs bounded memory.
class Sockets {
 public:
  class Listener {
   public:
    // `write` is called on the listener's own thread, and gives false once the client has gone.
    Listener(Sockets& sockets, std::string clientId, const Message& greeting,
             std::function<bool(const Message&)> write);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener();

   private:
    friend class Sockets;
    void post(const Message& message);
    void drain(const std::stop_token& stop);

    Sockets& sockets_;
    std::string clientId_;
    std::function<bool(const Message&)> write_;
    std::mutex mutex_;
    std::condition_variable_any posted_;
    std::deque<Message> outbox_;
    std::size_t waitingBytes_ = 0;
    std::jthread writer_;
  };

  // With no `clientId`, to all.
  void send(const std::string& clientId, const Message& message);

 private:
  std::mutex mutex_;
  std::list<Listener*> listeners_;
};

}  // namespace gesso::server
