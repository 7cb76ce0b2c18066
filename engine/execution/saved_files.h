#pragma once

#include "engine/execution/node_call.h"

namespace gesso {

// Lists a file that is no picture among the job's outputs.
inline void noteSavedFile(NodeCall& call, const Path& path) {
  // A call only shows its job as const; the job itself never is.
  const_cast<JobContext&>(call.context()).outputs.push_back(path.string());
}

}  // namespace gesso
