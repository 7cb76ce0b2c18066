#include "engine/client/client.h"

#include <algorithm>

#include "engine/core/locations.h"
#include "engine/core/text.h"
#include "engine/protocol/worker_process.h"

namespace gesso {
namespace {

// Silence is counted in waits and not by the clock, so that a client which was itself suspended
// does not wake to blame its worker.
constexpr int waitsOfPatience = 8;

}  // namespace

Client::Client(ClientOptions options, Listener listener)
    : options_(std::move(options)),
      listener_(std::move(listener)),
      supervisor_([this] { supervise(); }) {}

Client::~Client() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    if (worker_) worker_->kill();  // Frees the supervisor if it is in the middle of a send.
  }
  posted_.notify_one();
  supervisor_.join();
  if (worker_) worker_->kill();
  if (reader_.joinable()) reader_.join();
}

JobId Client::submit(Job job) {
  return submitMade([job = std::move(job)]() mutable { return std::move(job); });
}

JobId Client::submitMade(std::function<Job()> make) {
  const std::scoped_lock lock(mutex_);
  steps_.emplace_back(Order{++lastId_, std::move(make)});
  posted_.notify_one();
  return lastId_;
}

void Client::cancel(JobId job) { post(Cancel{job}); }

void Client::unload(std::string model) { post(Unload{std::move(model)}); }

void Client::setPinnedModels(std::set<std::string> models) {
  const std::scoped_lock lock(mutex_);
  pinnedModels_ = std::move(models);
}

void Client::setPaused(bool paused) { post(Pause{paused}); }

void Client::retune(Tuning tuning) { post(std::move(tuning)); }

int Client::workerProcessId() const {
  const std::scoped_lock lock(mutex_);
  return worker_ ? worker_->id() : 0;
}

void Client::post(Step step) {
  const std::scoped_lock lock(mutex_);
  steps_.push_back(std::move(step));
  posted_.notify_one();
}

void Client::supervise() {
  startWorker();
  while (true) {
    std::unique_lock lock(mutex_);
    if (!posted_.wait_until(lock, waitEnd_, [this] { return closing_ || !steps_.empty(); })) {
      noteSilence();
      startWait();
      continue;
    }
    if (closing_) return;
    Step step = std::move(steps_.front());
    steps_.pop_front();
    lock.unlock();
    std::visit([this](auto& held) { handle(held); }, step);
    dispatch();
  }
}

void Client::handle(const Order& order) {
  Job job = order.make();
  job.id = order.id;
  if (job.caps.vram == 0) job.caps.vram = options_.caps.vram;
  if (job.caps.ram == 0) job.caps.ram = options_.caps.ram;
  waiting_.push_back(std::move(job));
}

void Client::handle(const Cancel& cancel) {
  if (running_ && running_->job().id == cancel.job) {
    cancelling_ = true;
    if (state_ == WorkerState::Busy) {
      worker_->channel().send(Request(cancel));
    } else {
      finish(running_->ended(JobStatus::Cancelled));
    }
  } else if (std::erase_if(waiting_, [&](const Job& job) { return job.id == cancel.job; }) > 0) {
    listener_(JobFinished{.job = cancel.job, .status = JobStatus::Cancelled});
  }
}

void Client::handle(const Unload& unload) {
  if (worker_) worker_->channel().send(Request(unload));
}

void Client::handle(Pause pause) {
  paused_ = pause.wanted;
  if (!paused_) return;
  if (worker_) {
    dismissed_ = true;
    worker_->kill();
  } else {
    listener_(MemoryUse{});
  }
}

void Client::handle(const Tuning& tuning) {
  options_.tuning = tuning;
  if (worker_) {
    dismissed_ = true;
    worker_->kill();
  }
}

void Client::handle(const Event& event) {
  // The worker measures memory on another thread, which runs on while the engine hangs.
  if (!std::holds_alternative<MemoryUse>(event)) {
    silentWaits_ = 0;
    startWait();
  }
  if (running_) running_->follow(event);
  if (const auto* stopped = std::get_if<EngineStopped>(&event)) {
    // Reported once the process has gone. Any later one is a consequence.
    if (!fault_) std::tie(fault_, faultyRank_) = std::pair(stopped->message, stopped->rank);
    worker_->kill();
  } else if (const auto* finished = std::get_if<JobFinished>(&event);
             finished != nullptr && running_) {
    state_ = WorkerState::Idle;
    finish(running_->completed(*finished));
  } else if (!std::holds_alternative<Heartbeat>(event)) {
    if (std::holds_alternative<EngineReady>(event)) state_ = WorkerState::Idle;
    listener_(event);
  }
}

// Rank 0 of several sends heartbeats whatever happens, and judges for itself who works.
std::chrono::milliseconds Client::patience() const {
  if (options_.tuning.devices.size() < 2) return options_.patience;
  return std::chrono::milliseconds(
      static_cast<std::int64_t>(1000 * options_.tuning.patienceSeconds));
}

std::string Client::leaveOutRank(const std::string& how) {
  std::vector<std::string>& devices = options_.tuning.devices;
  if (devices.size() < 2) return how;
  const std::string lost = devices.at(faultyRank_);
  devices.erase(devices.begin() + faultyRank_);
  return formatted("on {} (rank {}) {}, which leaves {}", lost, faultyRank_, how,
                   join(devices, ", "));
}

// A wait runs on through steps that are no sign of life, or they would hide a hang.
void Client::startWait() {
  waitEnd_ = std::chrono::steady_clock::now() + patience() / waitsOfPatience;
}

void Client::noteSilence() {
  if (state_ != WorkerState::Busy || ++silentWaits_ != waitsOfPatience) return;
  fault_ = formatted("hung (no sign of life for {:g} s)",
                     std::chrono::duration<double>(patience()).count());
  worker_->kill();
}

void Client::handle(WorkerEnded /*ended*/) {
  reader_.join();
  std::unique_lock lock(mutex_);
  const std::unique_ptr<WorkerProcess> worker = std::move(worker_);
  lock.unlock();
  const std::string how = worker->reap();
  const WorkerState was = std::exchange(state_, WorkerState::Absent);
  const auto fault = std::exchange(fault_, std::nullopt);
  if (std::exchange(dismissed_, false)) {
    listener_(MemoryUse{});
  } else if (was == WorkerState::Busy) {
    recoverFrom(leaveOutRank(fault.value_or(how)));
  } else if (was == WorkerState::Idle) {
    listener_(EngineStopped{formatted("The engine {}. The next run starts a new one.",
                                      leaveOutRank(fault.value_or(how)))});
  } else if (fault) {
    refuseAll(*fault, JobStatus::BadInput);
  } else if (running_) {
    recoverFrom(how);
  } else {
    refuseAll(formatted("The engine {} while starting. `gesso doctor` checks the set-up.", how),
              JobStatus::Failed);
  }
  faultyRank_ = 0;
  if (running_ && cancelling_) finish(running_->ended(JobStatus::Cancelled));
}

void Client::recoverFrom(const std::string& how) {
  const bool goesOn = cancelling_ || running_->survives(how);
  listener_(EngineStopped{formatted("The engine {}. {}", how,
                                    goesOn && !cancelling_
                                        ? "A new one takes the run up from its last step."
                                        : "The next run starts a new one.")});
  if (!goesOn) finish(running_->ended(JobStatus::Failed));
}

// A worker that cannot start would fail again, so no job waits for another.
void Client::refuseAll(const std::string& message, JobStatus status) {
  listener_(EngineStopped{message});
  if (running_) {
    JobFinished report = running_->ended(JobStatus::Failed);
    report.problems.push_back({.message = message});
    finish(report);
  }
  for (const Job& job : std::exchange(waiting_, {})) {
    listener_(JobFinished{.job = job.id, .status = status, .problems = {{.message = message}}});
  }
}

void Client::finish(const JobFinished& report) {
  running_.reset();
  cancelling_ = false;
  listener_(report);
}

void Client::startWorker() {
  const std::vector<std::string>& devices = options_.tuning.devices;
  try {
    auto worker = std::make_unique<WorkerProcess>(
        options_.worker.empty() ? programFolder() / "gesso-worker" : options_.worker,
        workerArguments(devices.empty() ? options_.device : devices.front(), options_.threads,
                        {options_.tuning}));
    const std::scoped_lock lock(mutex_);
    worker_ = std::move(worker);
  } catch (const Error& error) {
    refuseAll(error.what(), JobStatus::Failed);
    return;
  }
  state_ = WorkerState::Starting;
  reader_ = std::thread([this, &channel = worker_->channel()] {
    try {
      while (std::optional<Event> event = channel.receiveEvent()) post(std::move(*event));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // A worker that garbles the channel is ended and reported like one that crashed.
    }
    post(WorkerEnded{});
  });
}

void Client::dispatch() {
  if (paused_ || dismissed_ || (!running_ && waiting_.empty())) return;
  if (state_ == WorkerState::Absent) startWorker();
  if (state_ != WorkerState::Idle) return;
  if (!running_) running_.emplace(takeNextJob());
  state_ = WorkerState::Busy;
  silentWaits_ = 0;
  startWait();
  Job job = running_->job();
  {
    const std::scoped_lock lock(mutex_);
    job.pinnedModels.assign(pinnedModels_.begin(), pinnedModels_.end());
  }
  // If this fails, the reader sees the worker end.
  worker_->channel().send(Request(std::move(job)));
}

Job Client::takeNextJob() {
  auto next = std::ranges::find(waiting_, !lastWasPlan_, &Job::planOnly);
  if (next == waiting_.end()) next = waiting_.begin();
  Job job = std::move(*next);
  waiting_.erase(next);
  lastWasPlan_ = job.planOnly;
  for (const Job& later : waiting_) {
    if (!later.planOnly && job.upcoming.size() < mostUpcoming) job.upcoming.push_back(later.graph);
  }
  return job;
}

}  // namespace gesso
