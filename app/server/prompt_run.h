#pragma once

#include "app/server/prompt.h"
#include "app/server/served_files.h"
#include "app/server/sockets.h"

namespace gesso::server {

// Tells a running prompt's client what the engine does, in ComfyUI's messages.
class PromptRun {
 public:
  PromptRun(Prompt prompt, Sockets& sockets, ServedFiles& files)
      : prompt_(std::move(prompt)), sockets_(sockets), files_(files) {}

  const Prompt& prompt() const { return prompt_; }
  void follow(const Event& event);
  // Gives its entry in the history.
  std::string finish(const JobFinished& report);

 private:
  void show(const Picture& picture);
  void tell(const std::string& type, Json data);
  void record(const std::string& type, Json data);
  void tellOutput(const NodeId& node);
  Json placeOf(const NodeId& node) const;

  Prompt prompt_;
  Sockets& sockets_;
  ServedFiles& files_;
  NodeId current_;
  bool isPlanned_ = false;
  std::vector<NodeId> executed_;
  std::optional<Problem> failure_;  // Of our own, to keep a picture.
  Json outputs_ = Json::object();
  Json messages_ = Json::array();
};

}  // namespace gesso::server
