#pragma once

#include "engine/graph/problem.h"

namespace gesso {

// Ends the warning that an error becomes in a branch which only the run can choose.
inline constexpr std::string_view onlyInItsBranch =
    " This stops a run only if its branch is chosen.";

inline bool mayStopARun(const Problem& problem) {
  return problem.severity == Severity::Error || problem.message.ends_with(onlyInItsBranch);
}

}  // namespace gesso
