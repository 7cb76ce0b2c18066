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

// What this server can do, in the words of ComfyUI's feature flags.
Json serverFeatures();

// The open WebSockets. Each has its own thread and outbox, so a client that stops reading holds up
// no one, and costs bounded memory.
class Sockets {
 public:
  class Listener {
   public:
    // `write` is called on the listener's own thread, and gives false once the client has gone.
    Listener(Sockets& sockets, std::string clientId, const std::vector<Message>& greeting,
             std::function<bool(const Message&)> write);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener();

    // Takes the client's first message. If it gives the client's feature flags, ours are sent.
    void negotiate(std::string_view message);

   private:
    friend class Sockets;
    void post(const Message& message);
    void drain(const std::stop_token& stop);

    Sockets& sockets_;
    std::string clientId_;
    bool takesPreviewMetadata_ = false;  // Guarded by the mutex of `sockets_`.
    std::function<bool(const Message&)> write_;
    std::mutex mutex_;
    std::condition_variable_any posted_;
    std::deque<Message> outbox_;
    std::size_t waitingBytes_ = 0;
    std::jthread writer_;
  };

  // With no `clientId`, to all.
  void send(const std::string& clientId, const Message& message);
  // `image` is a PNG or else a JPEG. Only clients that asked for `metadata` get it.
  void sendPicture(const std::string& clientId, const std::string& image, Json metadata,
                   bool isDispensable);

 private:
  std::mutex mutex_;
  std::list<Listener*> listeners_;
};

}  // namespace gesso::server
