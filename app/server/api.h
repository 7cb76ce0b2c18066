#pragma once

#include "app/server/prompt_queue.h"
#include "app/server/settings.h"
#include "engine/library/model_folders.h"

namespace gesso::server {

// ComfyUI's routes. Any thread may call it.
class Api {
 public:
  // Waits for the engine, and throws an Error if it cannot start.
  explicit Api(const Settings& settings);

  // `path` may start with /api.
  Answer answer(std::string_view path, Request request);

  Sockets& sockets() { return sockets_; }
  Message greetingFor(const std::string& clientId) const;
  const EngineReady& engine() const { return engine_; }
  void removeTemporaries() const { files_.removeTemporaries(); }

 private:
  Answer get(std::string_view route, const Request& request);
  Answer post(std::string_view route, const Request& request);
  Json systemStats() const;
  Json modelNames(const std::string& kind) const;

  NodeCatalogue catalogue_;
  ModelFolders models_;
  Job common_;
  bool sendsPreviews_;
  Sockets sockets_;
  ServedFiles files_;
  PromptQueue queue_;
  EngineReady engine_;
};

}  // namespace gesso::server
