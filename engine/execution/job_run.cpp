#include "engine/execution/job_run.h"

#include <algorithm>
#include <thread>

#include "engine/execution/forecast_bounds.h"
#include "engine/execution/job_outputs.h"
#include "engine/execution/refusal.h"
#include "engine/execution/released_states.h"
#include "engine/execution/saved_state.h"
#include "engine/execution/shared_values.h"
#include "engine/execution/work_folder.h"
#include "engine/ops/fused_checks.h"
#include "engine/ops/host_allocator.h"
#include "engine/ops/runtime.h"
#include "engine/os/resource_usage.h"

namespace gesso {
namespace {

// Another program has taken memory that the plan counts on.
class BudgetShrank : public std::exception {};

constexpr std::uint64_t noLimit = MemoryMeter::noLimit;

}  // namespace

JobRun::JobRun(WorkerState& worker, JobContext& context, JobFinished& report, std::stop_token stop)
    : worker_(worker), context_(context), report_(report), stop_(std::move(stop)) {}

JobRun::~JobRun() {
  context_.afterStep = {};
  ops::hostMeter().setLimit(noLimit);
  try {
    worker_.backend.setLimit(noLimit, noLimit);
  } catch (const std::exception&) {
    // The device is lost, which the job's own failure reports.
  }
}

void JobRun::run() {
  const Job& job = context_.job;
  constexpr std::uint64_t mostResultBytes = 1 << 30;
  const Budgets budgets = currentBudgets(worker_.backend, job.caps);
  if (!job.planOnly || worker_.results.limitBytes() == 0)
    worker_.results.setLimit(std::min(mostResultBytes, budgets.host / 16));
  if (!job.planOnly && job.caps.vram > 0 && worker_.backend.compute().device.isHost())
    warn({}, "--vram does nothing, since this runs on the CPU. --ram caps its memory.");
  context_.pictureCounts.clear();
  calls_ = readSharedValues(job.sharedValues);
  do {
    beginSegment();
    const bool isWhole = segment_.decidedBy.empty();
    if (isWhole && takeEarlierOutputs(context_, worker_, steps_, report_)) return;
    requireSavable(context_);
    if (job.planOnly) return;
    if (std::exchange(isFirstSegment_, false)) worker_.residency.forgetStreamed();
  } while (!runSegment());
  noteOutputs(context_, worker_, steps_);
  worker_.timings.save();
}

void JobRun::beginSegment() {
  setLimits(noLimit, noLimit, noLimit);
  shared_.reset();
  for (const JobStep& step : steps_) {
    if (step.result && !step.isProvisional) calls_[step.call()].result = step.result;
  }
  segment_ = unroll(worker_, context_, context_.job, calls_, {.stop = stop_});
  for (const Problem& remark : segment_.remarks) tell(remark);
  // While more is to be decided, most of a long plan would only be made again.
  constexpr std::size_t laterPlanCalls = 64;
  horizon_ = horizonOf(
      steps_, isFirstSegment_ || segment_.decidedBy.empty() ? firstPlanCalls : laterPlanCalls);
  planOtherBranches();
  // From here on the steps hold what is still to be read.
  for (auto& [call, record] : calls_) record.result.reset();
  lastSteps_.clear();
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const JobStep& step = steps_[i];
    if (!step.isProvisional && (step.runs || !step.isReported)) lastSteps_[step.id] = i;
  }
  listModels();
  context_.plannedFiles.clear();
  planSegment();
}

bool JobRun::runSegment() {
  bool hasAdvanced = false;
  for (std::size_t i = 0; i < horizon_; ++i) {
    const JobStep& step = steps_[i];
    if (step.runs && step.isProvisional) {
      if (!hasAdvanced) throw std::logic_error("a segment waits for no node");
      return false;
    }
    if (!step.runs && (step.isReported || step.isProvisional)) continue;
    finishStep(i);
    hasAdvanced = true;
    if (std::exchange(context_.isPlanOutdated, false) && step.readers > 0)
      plan(i + 1, horizon_, Reserve::Kept);
  }
  return horizon_ == steps_.size() && segment_.decidedBy.empty();
}

void JobRun::finishStep(std::size_t index) {
  JobStep& step = steps_[index];
  Timeline& timeline = worker_.residency.timeline();
  blame(context_, step);
  NodeFinished finished{context_.job.id, step.id, !step.runs, 0, timeline.now()};
  if (step.runs) runStep(index, finished);
  CallRecord& record = calls_[step.call()];
  record.isReported = true;
  if (step.result) record.outline = outlineOf(*step.result);
  for (Problem warning : step.result ? step.result->warnings : std::vector<Problem>()) {
    warning.node = step.id;
    tell(warning);
  }
  if (step.runs) keepResult(index);
  finished.seconds = timeline.now() - finished.start + finished.earlierSeconds;
  finished.transfers = timeline.take();
  finished.isFirstCall = reportedNodes_.insert(step.id).second;
  finished.isLastCall = lastSteps_.at(step.id) == index;
  context_.send(finished);
}

// What follows an undecided switch may take more with its other branches.
void JobRun::planOtherBranches() {
  otherBranches_.clear();
  if (segment_.scenarios > mostScenarios) return;
  for (std::size_t scenario = 1; scenario < segment_.scenarios; ++scenario) {
    Segment other =
        unroll(worker_, context_, context_.job, calls_, {.stop = stop_, .scenario = scenario});
    const std::size_t horizon = std::min(horizon_, other.steps.size());
    const std::size_t end = horizon_ == steps_.size() ? other.steps.size() : horizon;
    const JobPlan plan =
        planJob(worker_, context_,
                {other.steps.begin(), other.steps.begin() + static_cast<std::ptrdiff_t>(end)}, 0,
                Reserve::Kept, stop_);
    otherBranches_.push_back(boundedForecast(plan, other, end, {}, context_.job.graph));
  }
}

void JobRun::listModels() {
  WeightLedger::Models models;
  for (const JobStep& step : steps_) {
    if (step.isProvisional) continue;
    for (const auto& [input, path] : step.inputs.models) models[path];
  }
  for (const std::string& path : context_.job.pinnedModels) models[path];
  for (auto& [path, files] : models) files = weightFilesOf(path);
  worker_.residency.ledger().list(models);
}

void JobRun::planSegment() {
  std::optional<JobPlan> shared;
  if (worker_.rankProcesses != nullptr) {
    shared = shared_.emplace(worker_, context_).plan(std::span(steps_).first(horizon_), stop_);
    if (shared) adopt(std::move(*shared));
  }
  try {
    if (!shared) plan(0, horizon_, Reserve::Kept);
  } catch (const Refusal&) {
    if (isFirstSegment_) throw;
    plan(0, horizon_, Reserve::Waived);  // Work that is under way matters more than the reserve.
  }
  for (const Problem& remark : shared_ ? shared_->remarks() : std::vector<Problem>()) tell(remark);
}

void JobRun::plan(std::size_t first, std::size_t end, Reserve reserve) {
  setLimits(noLimit, noLimit, noLimit);
  adopt(planJob(worker_, context_,
                {steps_.begin(), steps_.begin() + static_cast<std::ptrdiff_t>(end)}, first, reserve,
                stop_));
}

void JobRun::adopt(JobPlan plan) {
  plan_ = std::move(plan);
  if (shared_) shared_->complete(plan_.forecast);
  context_.send(boundedForecast(plan_, segment_, horizon_, otherBranches_, context_.job.graph));
  if (!context_.job.planOnly) worker_.residency.reader().keepPinned(plan_.pinned);
}

// Work that is under way matters more than the reserve, or than whether later nodes would fit just
// now. If even this node does not, the memory gets a while to come back.
void JobRun::planAgain(std::size_t first) {
  constexpr double patienceSeconds = 20;
  wasPlannedInShortage_ = true;
  worker_.residency.graphs().clear();
  worker_.backend.releaseCache();
  const Timeline& timeline = worker_.residency.timeline();
  const double deadline = timeline.now() + patienceSeconds;
  for (int tries = 0;; ++tries) {
    try {
      plan(first, tries < 2 ? horizon_ : first + 1, tries < 1 ? Reserve::Kept : Reserve::Waived);
      break;
    } catch (const Refusal&) {
      if (tries < 2) continue;
      if (timeline.now() > deadline) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    if (stop_.stop_requested()) throw Cancelled();
  }
  blame(context_, steps_[first]);
}

void JobRun::takeUpReleasedState(const JobStep& step) {
  const std::string key = worker_.stateKey(step);
  const auto& points = context_.job.resumePoints;
  if (!step.place.empty() || context_.states.contains(key) ||
      std::ranges::count(points, step.id, &ResumePoint::node) == 0)
    return;
  try {
    const auto stored = context_.states.find(
        releasedStateKey(context_.job, step.id, worker_.registry.catalogue(),
                         static_cast<int>(worker_.backend.compute().device.kind)));
    if (stored != context_.states.end()) context_.states[key] = stored->second;
  } catch (const Error&) {
    // A file has gone, so the state is not of the present ones.
  }
}

// The client hands over only the latest state of each node.
void JobRun::takeUpKeptState(const JobStep& step) {
  if (step.place.empty() || !context_.work) return;
  std::optional<ResumePoint> kept = context_.work->keptState(step.id, step.place);
  if (kept && kept->key == worker_.stateKey(step) && !restsOnUnaskedOption(*kept, worker_.tuning))
    context_.states.try_emplace(kept->key, std::move(kept->state));
}

// A failed try has freed its tensors by the time that the next is planned, and a sampler goes on
// from its last step.
void JobRun::runStep(std::size_t index, NodeFinished& finished) {
  JobStep& step = steps_[index];
  if (stop_.stop_requested()) throw Cancelled();
  inheritReads(step, steps_);
  takeUpReleasedState(step);
  takeUpKeptState(step);
  context_.send(NodeStarted{context_.job.id, step.id, step.place});
  if (wasPlannedInShortage_ &&
      (!plan_.steps.contains(index) || !plan_.steps.at(index).plan.keys.empty()))
    planAgain(index);
  finished.earlierSeconds = step.loadingSeconds;
  for (const ResumePoint& lost : context_.job.resumePoints) {
    if (lost.key != worker_.stateKey(step)) continue;
    finished.earlierSeconds = lost.seconds;
    finished.peakBytes = lost.peakBytes;
    finished.activationBytes = lost.activationBytes;
  }
  const std::uint64_t firstBudgetBytes = plan_.forecast.budgetBytes;
  for (int failures = 0;;) {
    bool ranOut = false;
    try {
      tryStep(index, finished);
      // A smaller budget means that another program took the memory, which explains a failure.
      if (failures > 0 && plan_.forecast.budgetBytes >= firstBudgetBytes - firstBudgetBytes / 64)
        rememberLesson(index);
      context_.states.erase(worker_.stateKey(step));
      return;
    } catch (const BudgetShrank&) {
      warn(step.id, "Another program took memory, so the run went on with a smaller plan.");
    } catch (const NeedsFullPrecision&) {
      step.needsFullPrecision = true;
      warn(step.id, "In 16 bits this gave NaN or infinite values, so it ran again in fp32.");
    } catch (const std::exception& failure) {
      if (!ops::isOutOfMemory(failure)) throw;
      ranOut = true;
    }
    if (ranOut) {
      stepDown(index, ++failures);
    } else {
      planAgain(index);
    }
  }
}

void JobRun::tryStep(std::size_t index, NodeFinished& finished) {
  JobStep& step = steps_[index];
  const PlannedStep& planned = plan_.steps.at(index);
  Residency& residency = worker_.residency;
  Backend& backend = worker_.backend;
  const Forecast& forecast = plan_.forecast;
  const double start = residency.timeline().now();
  const double waited = secondsKeptWaiting();
  const std::uint64_t diskBytes = residency.reader().diskBytes();
  residency.evict(planned.plan.schedule.evictions, step.id);
  // A capture may have taken more than was planned, which must not be at this node's cost.
  if (planned.graphs.dropsOld ||
      residency.graphs().bytes() > planned.plan.schedule.forecast.graphBytes)
    residency.graphs().clear();
  // A shared step that fails costs a device, so it is held only to the budget.
  setLimits(forecast.budgetBytes, forecastHeld_ && !step.isShared ? forecast.peakBytes : noLimit,
            forecast.hostBudgetBytes);
  backend.resetPeak();
  context_.afterStep = [&](ResumePoint point) {
    afterStep(std::move(point), step.place, finished, planned.plan.schedule.forecast.peakBytes);
  };
  finished.measures = planned.plan.schedule.forecast.measures;
  const auto end = [&] {
    if (!planned.plan.keys.empty()) backend.remeasure();
    measure(finished);
    finished.diskBytes += residency.reader().diskBytes() - diskBytes;
    residency.endNode();
    tellOfSpeed(step.id, planned.graphs);
  };
  try {
    residency.beginNode(planned.plan);
    const ops::HostCharge declared(
        worker_.costOf(context_, step, inputsOf(step, steps_)).hostBytes);
    if (!step.result) {
      step.result = std::make_shared<const NodeResult>(
          worker_.call(context_, step, inputsOf(step, steps_), residency,
                       {.compute = backend.compute(),
                        .splits = planned.plan.splits,
                        .stop = stop_,
                        .graphs = planned.graphs.isAllowed ? &residency.graphs() : nullptr}));
    }
  } catch (...) {
    end();
    throw;
  }
  end();
  if (step.isShared) return;             // Its time was partly the others'.
  if (mayStopEarly(*step.spec)) return;  // Its prediction was only a bound.
  worker_.timings.learn(step.spec->id, planned.predictedSeconds, residency.timeline().now() - start,
                        secondsKeptWaiting() - waited);
}

void JobRun::measure(NodeFinished& finished) {
  finished.activationBytes =
      std::max(finished.activationBytes, worker_.residency.measureActivations());
  finished.peakBytes = std::max(finished.peakBytes, worker_.backend.memory().peakBytes);
  report_.peakBytes = std::max(report_.peakBytes, finished.peakBytes);
}

// First the plan for what is free now. Then ones that take a sixteenth less, an eighth, a quarter
// and then half, by streaming more weights and, once all are streamed, by splitting work.
void JobRun::stepDown(std::size_t index, int failures) {
  JobStep& step = steps_[index];
  // An output node may have saved part of its batch.
  if (step.spec->isOutput && !step.spec->traits.canRetry) {
    throw Error(ErrorKind::DoesNotFit,
                "Memory ran out while files were being written. Close other programs, and run "
                "it again.");
  }
  const std::uint64_t leanestBytes = plan_.steps.at(index).leanestBytes;
  const auto plannedBytes = [&] { return plan_.steps.at(index).plan.schedule.forecast.peakBytes; };
  const std::uint64_t failedBytes = plannedBytes();
  // A GPU's allocator is held to the forecast, so the first failure may be no more than that.
  const bool mayBeOurs = std::exchange(forecastHeld_, false) &&
                         worker_.backend.compute().device.kind == Device::Kind::Cuda;
  if (failures > 1) {
    worker_.results.dropIdle();
    step.ceilingBytes = std::max(failedBytes - (failedBytes >> std::max(6 - failures, 1)),
                                 failedBytes > leanestBytes ? leanestBytes : 1);
  }
  planAgain(index);
  if (failures > 2 && plannedBytes() >= failedBytes) {
    throw Error(ErrorKind::DoesNotFit,
                formatted("Allocations kept failing, even with a plan for only {} of the {} that "
                          "seems free. Close other programs; `gesso doctor` checks the set-up.",
                          formatBytes(failedBytes), formatBytes(plan_.forecast.budgetBytes)));
  }
  if (!mayBeOurs) warn(step.id, "An allocation failed, so the run went on with a new plan.");
}

// After a try that worked where others had failed, so that the next job starts with that plan.
void JobRun::rememberLesson(std::size_t index) {
  const PlannedStep& planned = plan_.steps.at(index);
  const DeviceMemory memory = worker_.backend.memory();
  // A plan has allowances in place of the context that was measured.
  const std::uint64_t contextBytes = memory.usedBytes - memory.tensorBytes - memory.cachedBytes;
  const std::uint64_t neededBytes =
      memory.peakBytes - contextBytes + worker_.backend.overhead().fixedBytes;
  const std::uint64_t excessBytes =
      neededBytes - std::min(neededBytes, planned.plan.schedule.forecast.peakBytes);
  Lesson lesson = planned.lesson;
  if (excessBytes == 0 && steps_[index].ceilingBytes == 0) return;
  lesson.marginBytes += excessBytes;
  if (lesson.ceilingBytes > 0) lesson.ceilingBytes += excessBytes;
  worker_.lessons.learn(planned.lessonSubject, lesson, plan_.forecast.budgetBytes);
}

void JobRun::keepResult(std::size_t index) {
  JobStep& step = steps_[index];
  for (const Measure& measure : plan_.steps.at(index).plan.schedule.forecast.measures) {
    if (measure.kind == "evict_pinned")
      warn(step.id, formatted("{}: {}.", measure.action, measure.reason));
  }
  if (plan_.cachesResults && !step.spec->isOutput) worker_.results.insert(step.key, step.result);
  releaseInputs(step, steps_);
  if (step.readers == 0) step.result.reset();
}

void JobRun::afterStep(ResumePoint point, const std::string& place, NodeFinished& finished,
                       std::uint64_t plannedBytes) {
  const double now = worker_.residency.timeline().now();
  measure(finished);
  point.seconds = now - finished.start + finished.earlierSeconds;
  point.peakBytes = finished.peakBytes;
  point.activationBytes = finished.activationBytes;
  Event event = std::move(point);
  context_.send(event);
  auto& sent = std::get<ResumePoint>(event);
  if (context_.work) context_.work->keep(sent, place);
  context_.states[sent.key] = std::move(sent.state);
  worker_.backend.noteStep();

  // The system does not refuse host memory, it kills. So running short has to be looked for.
  constexpr double checkSeconds = 0.5;
  if (now < nextBudgetCheck_) return;
  nextBudgetCheck_ = now + checkSeconds;
  const Budgets budgets = currentBudgets(worker_.backend, context_.job.caps, Reserve::Waived);
  if (budgets.device < plannedBytes || budgets.host < plan_.forecast.hostPeakBytes)
    throw BudgetShrank();
}

void JobRun::setLimits(std::uint64_t deviceBytes, std::uint64_t expectedBytes,
                       std::uint64_t hostBytes) {
  constexpr std::uint64_t spareHostBytes = 256 << 20;
  worker_.backend.setLimit(deviceBytes, expectedBytes);
  ops::hostMeter().setLimit(hostBytes);
  ops::setHostCacheCeiling(std::min(hostBytes, plan_.forecast.hostPeakBytes + spareHostBytes));
}

void JobRun::warn(const NodeId& node, const std::string& message) {
  tell({.severity = Severity::Warning, .node = node, .message = message});
}

// The check of the graph may have found it already.
void JobRun::tell(const Problem& problem) {
  if (std::ranges::find(report_.problems, problem) == report_.problems.end())
    report_.problems.push_back(problem);
}

void JobRun::tellOfSpeed(const NodeId& node, const CapturePlan& graphs) {
  for (const std::string& warning : fused::takeWarnings()) warn({}, warning);
  for (Problem news : worker_.residency.graphs().takeProblems()) {
    news.node = node;
    tell(news);
  }
  if (!graphs.whyNot.empty())
    tell({.severity = Severity::Note,
          .node = node,
          .message = formatted("It ran without a CUDA graph: {}.", graphs.whyNot)});
}

}  // namespace gesso
