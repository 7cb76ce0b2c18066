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

  // Its path may start with /api.
  Answer answer(Request request);

  Sockets& sockets() { return sockets_; }
  PromptQueue& queue() { return queue_; }
  const EngineReady& engine() const { return engine_; }

 private:
  struct Route {
    std::string method;
    std::vector<std::string> path;  // "*" stands for any one part.
    std::function<Answer(const Request&)> answer;
  };

  std::vector<Route> routes();
  Answer submit(const Request& request);
  Answer history(const Request& request) const;
  Answer job(const Request& request) const;
  Answer cancelJobs(const Request& request);

  NodeCatalogue catalogue_;
  ModelFolders models_;
  Job common_;
  Sockets sockets_;
  ServedFiles files_;
  PromptQueue queue_;
  EngineReady engine_;
  std::vector<Route> routes_ = routes();
};

}  // namespace gesso::server
