#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/execution/result_cache.h"
#include "engine/library/model_folders.h"

namespace gesso {

struct JobStep {
  struct Source {
    std::size_t step = 0;
    int output = 0;
  };

  NodeId id;
  const NodeSpec* spec = nullptr;
  NodeInputs inputs;                      // All but `data`, which comes from
  std::map<std::string, Source> sources;  // these earlier steps.
  ResultKey key{};
  bool runs = false;  // Otherwise its result is cached, or every result made from it is.
  int readers = 0;    // Inputs of steps that run, and have yet to.
  std::shared_ptr<const NodeResult> result;
};

// The nodes that the targets of a valid job need, in order. Cached results are taken now, so that
// none can be evicted before its use.
std::vector<JobStep> stepsOf(const Job& job, const NodeCatalogue& catalogue,
                             const ModelFolders& folders, ResultCache& cache);

}  // namespace gesso
