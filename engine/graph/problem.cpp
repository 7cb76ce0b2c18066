#include "engine/graph/problem.h"

#include <algorithm>

namespace gesso {

const char* severityName(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "note";
}

bool hasErrors(std::span<const Problem> problems) {
  return std::ranges::any_of(problems,
                             [](const Problem& p) { return p.severity == Severity::Error; });
}

std::string describeProblem(const Graph& graph, const Problem& problem) {
  if (problem.node.empty()) return problem.message;
  const std::string input = problem.input.empty() ? "" : ", " + problem.input;
  return describeNode(graph, problem.node) + input + ": " + problem.message;
}

}  // namespace gesso
