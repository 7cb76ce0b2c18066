#pragma once

#include <tuple>

#include "ui/commands/edit.h"

namespace gesso::ui {

std::uint64_t randomSeed();
void setSeedControl(Document& document, const InputRef& input, SeedControl control);

// Moves seeds on just before a run, not after it, so that the seed shown is always the seed used.
// One that no run has used yet, because it was typed or came from a picture, is left as it is.
class SeedStepper {
 public:
  void advance(Document& document) const;
  void advance(Graph& root) const;
  void noteUsed(const Graph& root);

 private:
  // By subgraph, node and input.
  std::map<std::tuple<std::string, NodeId, std::string>, Binding> used_;
};

}  // namespace gesso::ui
