#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "engine/graph/graph.h"

namespace gesso {

// A note is no fault: how many layers a LoRA matched, say.
enum class Severity : std::uint8_t { Error, Warning, Note };

struct Setting {
  InputRef input;
  std::string value;  // As a user would type it.
  bool operator==(const Setting&) const = default;
};

// Values that would solve a problem, for the studio to offer as one click.
struct Remedy {
  std::string label;  // "Lower the batch to 3". Empty if there is none.
  std::vector<Setting> settings;
  bool operator==(const Remedy&) const = default;
};

struct Problem {
  Severity severity = Severity::Error;
  NodeId node;        // Empty for the graph as a whole.
  std::string input;  // Empty for the node as a whole.
  std::string message;
  std::string download;  // The catalogue model whose download would solve it, if one would.
  Remedy remedy;

  bool operator==(const Problem&) const = default;
};

// "error", "warning" or "note".
const char* severityName(Severity severity);

bool hasErrors(std::span<const Problem> problems);

// `node 3 (KSampler), steps: 0 is out of range. …`
std::string describeProblem(const Graph& graph, const Problem& problem);

}  // namespace gesso
