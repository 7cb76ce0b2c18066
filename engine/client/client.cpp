#include "engine/client/client.h"

#include "engine/client/worker_process.h"
#include "engine/core/locations.h"

namespace gesso {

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
  const std::scoped_lock lock(mutex_);
  job.id = ++lastId_;
  steps_.emplace_back(std::move(job));
  posted_.notify_one();
  return lastId_;
}

void Client::cancel(JobId job) { post(Cancel{job}); }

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
    posted_.wait(lock, [this] { return closing_ || !steps_.empty(); });
    if (closing_) return;
    Step step = std::move(steps_.front());
    steps_.pop_front();
    lock.unlock();
    std::visit([this](auto& held) { handle(held); }, step);
    dispatch();
  }
}

void Client::handle(Job& job) { waiting_.push_back(std::move(job)); }

void Client::handle(const Cancel& cancel) {
  if (running_ && running_->id == cancel.job) {
    worker_->channel().send(Request(cancel));
  } else if (std::erase_if(waiting_, [&](const Job& job) { return job.id == cancel.job; }) > 0) {
    listener_(JobFinished{.job = cancel.job, .status = JobStatus::Cancelled});
  }
}

void Client::handle(const Event& event) {
  if (const auto* stopped = std::get_if<EngineStopped>(&event)) {
    refusal_ = stopped->message;  // Reported once the process has gone.
    return;
  }
  if (std::holds_alternative<EngineReady>(event)) ready_ = true;
  if (std::holds_alternative<JobFinished>(event)) running_.reset();
  if (const auto* started = std::get_if<NodeStarted>(&event); started != nullptr && running_) {
    running_->node = started->node;
  }
  listener_(event);
}

void Client::handle(WorkerEnded /*ended*/) {
  reader_.join();
  std::unique_lock lock(mutex_);
  const std::unique_ptr<WorkerProcess> worker = std::move(worker_);
  lock.unlock();
  const std::string how = worker->reap();
  if (refusal_) {
    reportStop(*std::exchange(refusal_, std::nullopt), JobStatus::BadInput);
  } else if (ready_) {
    reportStop(formatted("The engine {}. The next run starts a new one.", how), JobStatus::Failed);
  } else {
    reportStop(formatted("The engine {} while starting. `gesso doctor` checks the set-up.", how),
               JobStatus::Failed);
  }
}

void Client::reportStop(const std::string& message, JobStatus statusOfWaiting) {
  listener_(EngineStopped{message});
  if (const auto job = std::exchange(running_, std::nullopt)) {
    listener_(JobFinished{.job = job->id,
                          .status = JobStatus::Failed,
                          .problems = {{.node = job->node, .message = message}}});
  }
  // A worker that never got ready would fail again, so its jobs do not wait for another.
  if (std::exchange(ready_, false)) return;
  for (const Job& job : std::exchange(waiting_, {})) {
    listener_(
        JobFinished{.job = job.id, .status = statusOfWaiting, .problems = {{.message = message}}});
  }
}

void Client::startWorker() {
  try {
    auto worker = std::make_unique<WorkerProcess>(
        options_.worker.empty() ? programFolder() / "gesso-worker" : options_.worker,
        std::vector<std::string>{"--device", options_.device, "--threads",
                                 std::to_string(options_.threads)});
    const std::scoped_lock lock(mutex_);
    worker_ = std::move(worker);
  } catch (const Error& error) {
    reportStop(error.what(), JobStatus::Failed);
    return;
  }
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
  if (waiting_.empty() || running_) return;
  if (!worker_) startWorker();
  if (!ready_) return;
  running_ = Running{.id = waiting_.front().id};
  const Request request = std::move(waiting_.front());
  waiting_.pop_front();
  worker_->channel().send(request);  // If this fails, the reader sees the worker end.
}

}  // namespace gesso
