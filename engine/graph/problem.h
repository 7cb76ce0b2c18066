#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "engine/graph/graph.h"

namespace gesso {

enum class Severity : std::uint8_t { Error, Warning };

struct Problem {
  Severity severity = Severity::Error;
  NodeId node;        // Empty for the graph as a whole.
  std::string input;  // Empty for the node as a whole.
  std::string message;
  std::string download;  // The catalogue model whose download would solve it, if one would.

  bool operator==(const Problem&) const = default;
};

bool hasErrors(std::span<const Problem> problems);

// `node 3 (KSampler), steps: 0 is out of range. …`
std::string describeProblem(const Graph& graph, const Problem& problem);

}  // namespace gesso
