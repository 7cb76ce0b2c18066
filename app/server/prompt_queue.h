#pragma once

#include "app/server/prompt_run.h"
#include "engine/client/client.h"

namespace gesso::server {

// The prompts that wait, the one that runs, and those that have ended. Any thread may call it.
class PromptQueue {
 public:
  static constexpr std::size_t mostPrompts = 10'000;  // Waiting, and again in the history.
  static constexpr std::size_t mostBytes = 256 << 20;

  PromptQueue(ClientOptions options, Sockets& sockets, ServedFiles& files);

  // Throws an Error if the engine cannot start.
  EngineReady awaitEngine();
  MemoryUse memory() const;

  Answer add(Prompt prompt);
  // With no id, whichever is running.
  void interrupt(const std::string& id);
  // Each takes ComfyUI's {"clear": true} or {"delete": [ids]}.
  void editQueue(const Json& request);
  void editHistory(const Json& request);
  void freeMemory() { client_.unload(); }

  Json status() const;
  std::string queueText() const;
  // Of one prompt, or of `most` from `offset` on. A negative offset gives the latest.
  std::string historyText(const std::string& id, std::int64_t most, std::int64_t offset) const;

 private:
  struct Ended {
    std::string id;
    std::string entry;
  };

  void follow(const Event& event);
  void startNext();
  void announce();
  Json statusNow() const;

  Sockets& sockets_;
  ServedFiles& files_;
  mutable std::mutex mutex_;
  std::condition_variable started_;
  std::variant<std::monostate, EngineReady, EngineStopped> engine_;
  MemoryUse memory_;
  std::multimap<double, Prompt> waiting_;
  std::size_t waitingBytes_ = 0;
  std::optional<PromptRun> running_;
  JobId runningJob_ = 0;
  std::deque<Ended> history_;
  std::size_t historyBytes_ = 0;
  std::int64_t nextNumber_ = 0;
  Client client_;  // Last: its thread uses the members above.
};

}  // namespace gesso::server
