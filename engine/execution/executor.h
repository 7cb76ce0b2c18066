#pragma once

#include <stop_token>

#include "engine/execution/job_steps.h"
#include "engine/execution/node_type.h"
#include "engine/execution/result_cache.h"
#include "engine/memory/backend.h"
#include "engine/memory/weight_cache.h"

namespace gesso {

// Runs jobs on the calling thread, and keeps weights and results between them.
class Executor {
 public:
  Executor(const NodeRegistry& registry, const Tokenizers& tokenizers, Backend& backend);

  // Validates, then runs. Sends every event but the JobFinished, which it returns. A failure is a
  // problem in that, never an exception.
  JobFinished run(const Job& job, const EventSink& send, const std::stop_token& stop = {});

  // Any thread may call these two.
  MemoryUse memoryUse() const;
  std::uint64_t blocksStarted() const { return blocksStarted_; }

  const WeightCache& weights() const { return weights_; }

 private:
  void runSteps(JobContext& context, const ModelFolders& folders, const std::stop_token& stop,
                JobFinished& report, NodeId& current);
  NodeResult runNode(JobContext& context, const JobStep& step, const std::stop_token& stop);
  NodeResult callNode(JobContext& context, const JobStep& step, const std::stop_token& stop);
  void chooseBudgets();

  const NodeRegistry& registry_;
  const Tokenizers& tokenizers_;
  Backend& backend_;
  WeightCache weights_;
  ResultCache results_;
  std::atomic<std::uint64_t> blocksStarted_ = 0;
};

}  // namespace gesso
