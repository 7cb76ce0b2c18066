#pragma once

#include <set>

#include "app/server/http.h"
#include "engine/protocol/messages.h"

namespace gesso::server {

// A job as a ComfyUI client asked for it.
struct Prompt {
  std::string id;
  std::string clientId;
  std::optional<double> number;  // The lowest runs first.
  bool goesFirst = false;
  Job job;
  bool sendsPreviews = false;
  std::set<NodeId> sentOverTheSocket;  // Its SaveImageWebsocket nodes.
  std::string given;  // The JSON of its prompt, extra data and outputs, with commas between.

  // As the queue and the history list it.
  std::string item() const;
};

// Gives the refusal if it is not valid. `common` has the folders.
std::variant<Prompt, Answer> readPrompt(std::string_view body, const NodeCatalogue& catalogue,
                                        const Job& common);

std::string freshId();

}  // namespace gesso::server
