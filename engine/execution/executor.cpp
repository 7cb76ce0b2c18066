#include "engine/execution/executor.h"

#include <algorithm>

#include "engine/check/check.h"
#include "engine/memory/host_memory.h"
#include "engine/ops/runtime.h"

namespace gesso {
namespace {

constexpr std::uint64_t gibibyte = 1 << 30;

std::uint64_t resultCacheBytes() { return std::min(gibibyte, readHostMemory().totalBytes / 16); }

JobStatus statusOf(ErrorKind kind) {
  if (kind == ErrorKind::BadInput) return JobStatus::BadInput;
  return kind == ErrorKind::DoesNotFit ? JobStatus::DoesNotFit : JobStatus::Failed;
}

void recordFailure(JobFinished& report, const NodeId& node, const std::exception& failure) {
  Problem& problem = report.problems.emplace_back(Problem{.node = node, .message = failure.what()});
  if (const auto* onInput = dynamic_cast<const InputError*>(&failure))
    problem.input = onInput->input();
  if (const auto* error = dynamic_cast<const Error*>(&failure)) {
    report.status = statusOf(error->kind());
    return;
  }
  report.status = JobStatus::Failed;
  problem.message =
      formatted("The engine failed unexpectedly ({}). `gesso doctor` checks the set-up.",
                ops::messageOf(failure));
}

}  // namespace

Executor::Executor(const NodeRegistry& registry, const Tokenizers& tokenizers, Backend& backend)
    : registry_(registry),
      tokenizers_(tokenizers),
      backend_(backend),
      weights_(backend.compute(), 0),
      results_(resultCacheBytes()) {}

JobFinished Executor::run(const Job& job, const EventSink& send, const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  send(JobStarted{job.id});
  JobFinished report{.job = job.id};
  JobContext context{.job = job, .tokenizers = tokenizers_, .send = send};
  for (const Delivery& picture : job.delivered) {
    if (!picture.path.empty()) context.outputs.push_back(picture.path);
  }
  NodeId current;
  backend_.resetPeak();
  try {
    const ModelFolders folders({job.modelFolders.begin(), job.modelFolders.end()});
    report.problems =
        checkGraph(job.graph, registry_.catalogue(), folders, ModelCatalogue(), job.targets);
    if (hasErrors(report.problems)) {
      report.status = JobStatus::BadInput;
    } else {
      runSteps(context, folders, stop, report, current);
    }
  } catch (const Cancelled&) {
    report.status = JobStatus::Cancelled;
  } catch (const std::exception& failure) {
    recordFailure(report, current, failure);
  }
  report.outputs = std::move(context.outputs);
  report.peakBytes = backend_.memory().peakBytes;
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

MemoryUse Executor::memoryUse() const {
  const DeviceMemory memory = backend_.memory();
  return {memory.usedBytes, std::min(weights_.residentBytes(), memory.usedBytes), memory.totalBytes,
          residentBytes()};
}

void Executor::runSteps(JobContext& context, const ModelFolders& folders,
                        const std::stop_token& stop, JobFinished& report, NodeId& current) {
  std::vector<JobStep> steps = stepsOf(context.job, registry_.catalogue(), folders, results_);
  for (const JobStep& step : steps) {
    for (const auto& [input, path] : step.inputs.models)
      context.models[step.inputs.values.at(input).asText()] = path;
  }
  chooseBudgets();
  for (JobStep& step : steps) {
    current = step.id;
    const auto start = std::chrono::steady_clock::now();
    if (step.runs) {
      if (stop.stop_requested()) throw Cancelled();
      context.send(NodeStarted{context.job.id, step.id});
      for (const auto& [input, source] : step.sources) {
        JobStep& upstream = steps[source.step];
        step.inputs.data[input] = upstream.result->outputs.at(source.output);
        if (--upstream.readers == 0) upstream.result.reset();
      }
      step.result = std::make_shared<const NodeResult>(runNode(context, step, stop));
      step.inputs.data.clear();
      if (!step.spec->isOutput) results_.insert(step.key, step.result);
    }
    for (Problem warning : step.result ? step.result->warnings : std::vector<Problem>()) {
      warning.node = step.id;
      report.problems.push_back(std::move(warning));
    }
    context.send(NodeFinished{
        context.job.id, step.id, !step.runs,
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()});
  }
}

// A node that runs out of memory gets a second try with the whole device, its weights streaming
// through block by block. An output node does not, since it may have saved part of its batch.
NodeResult Executor::runNode(JobContext& context, const JobStep& step,
                             const std::stop_token& stop) {
  const std::uint64_t budgetBytes = weights_.budgetBytes();
  for (const bool lastTry : {step.spec->isOutput, true}) {
    try {
      NodeResult result = callNode(context, step, stop);
      weights_.setBudget(budgetBytes);
      return result;
    } catch (const std::exception& failure) {
      if (!ops::isOutOfMemory(failure)) throw;
    }
    weights_.setBudget(0);
    results_.clear();
    backend_.releaseCache();
    if (lastTry) break;
  }
  throw Error(
      ErrorKind::DoesNotFit,
      formatted("This needs more than the {} of {} that is free. Lower the size or the batch, or "
                "close other programs.",
                formatBytes(backend_.freeBytes()),
                backend_.compute().device.kind == Device::Kind::Cpu ? "memory" : "GPU memory"));
}

NodeResult Executor::callNode(JobContext& context, const JobStep& step,
                              const std::stop_token& stop) {
  weights_.beginPhase();
  RunContext run(weights_, stop, &blocksStarted_);
  // A noise generator's state means nothing to another kind of device.
  NodeCall call(
      context, step.id, *step.spec, step.inputs,
      formatted("{:x}.{:x}.{}", step.key[0], step.key[1], static_cast<int>(run.device().kind)));
  registry_.function(step.spec->id)(run, call);
  return call.takeResult();
}

// From what is free now, since other programs come and go between jobs.
void Executor::chooseBudgets() {
  const std::uint64_t hostBytes = readHostMemory().availableBytes + residentBytes();
  ops::setHostLimit(hostBytes - std::min(hostBytes / 4, gibibyte));
  const std::uint64_t deviceBytes = backend_.freeBytes() + backend_.memory().usedBytes;
  const std::uint64_t forActivations =
      std::max(deviceBytes / 3, std::min(deviceBytes / 2, 2 * gibibyte));
  weights_.setBudget(deviceBytes - forActivations);
}

}  // namespace gesso
