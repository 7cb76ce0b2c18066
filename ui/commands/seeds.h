#pragma once

#include <tuple>

#include "ui/commands/edit.h"

namespace gesso::ui {

std::uint64_t randomSeed();
void setSeedControl(Document& document, const InputRef& input, SeedControl control);
void moveSeedControl(Document& document, const InputRef& from, const InputRef& to,
                     GestureId gesture);

// Moves seeds on just before a run, not after it, so that the seed shown is always the seed used.
// One that no run has used yet, because it was typed or came from a picture, is left as it is.
class SeedStepper {
 public:
  void advance(Document& document) const;
  void advance(Graph& root) const;
  // Only those that a run up to `targets` needs.
  void noteUsed(const Document& document, std::span<const NodeId> targets);

 private:
  std::vector<ValueChange> nextSeeds(const Graph& root) const;

  // By subgraph, node and input.
  std::map<std::tuple<std::string, NodeId, std::string>, Value> used_;
};

}  // namespace gesso::ui
