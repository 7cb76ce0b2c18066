#include "engine/batch/batch_run.h"

#include <algorithm>
#include <cerrno>
#include <list>

#include "engine/batch/batch_output.h"
#include "engine/core/streamed_file.h"
#include "engine/core/text.h"
#include "engine/protocol/job_status.h"

namespace gesso {
namespace {

// One runs while the next waits in the client, so that a worker never waits for this thread.
constexpr std::size_t jobsInHand = 2;
constexpr int mostTries = 3;

struct Waiting {
  const BatchJob* job = nullptr;
  int tries = 0;
};

struct Started {
  Waiting what;
  Path staging;
  std::uint64_t diskBytes = 0;
  std::optional<JobFinished> report;  // While its files are being written.
};

struct Worker {
  std::optional<EngineReady> ready;
  bool isRetired = false;
  std::map<JobId, Started> started;
  std::unique_ptr<Client> client;

  std::size_t unfinished() const {
    return std::ranges::count_if(started, [](const auto& entry) { return !entry.second.report; });
  }
};

class Foreman {
 public:
  Foreman(const Batch& batch, const std::vector<const BatchJob*>& jobs, BatchOutput& output,
          const BatchRun& run)
      : batch_(batch), output_(output), run_(run) {
    for (const BatchJob* job : jobs) waiting_.push_back({job});
    for (const ClientOptions& options : run.workers) {
      if (workers_.size() == jobs.size()) break;
      Worker& worker = workers_.emplace_back();
      worker.client = std::make_unique<Client>(
          options, [this, &worker](const Event& event) { post(worker, event); });
    }
  }

  void run() {
    while (true) {
      if (run_.stop.stop_requested() && !isStopping_) cancelAll();
      if (!isStopping_) feed();
      const bool isIdle = std::ranges::all_of(
          workers_, [](const Worker& worker) { return worker.started.empty(); });
      if (isIdle && isStopping_) throw Cancelled();
      if (isIdle && waiting_.empty()) return;
      std::unique_lock lock(mutex_);
      if (!arrived_.wait(lock, isStopping_ ? std::stop_token() : run_.stop,
                         [this] { return !events_.empty(); }))
        continue;
      const auto [worker, event] = std::move(events_.front());
      events_.pop_front();
      lock.unlock();
      follow(*worker, event);
    }
  }

 private:
  void post(Worker& worker, const Event& event) {
    if (std::holds_alternative<ResumePoint>(event) || std::holds_alternative<Progress>(event))
      return;
    const std::scoped_lock lock(mutex_);
    events_.emplace_back(&worker, event);
    arrived_.notify_one();
  }

  // A second job goes to a worker only while there are enough left for the others.
  void feed() {
    for (std::size_t depth = 1; depth <= jobsInHand; ++depth) {
      for (Worker& worker : workers_) {
        const std::size_t spared = depth == 1 ? 0 : workers_.size() - 1;
        if (!worker.ready || worker.isRetired || worker.unfinished() >= depth ||
            waiting_.size() <= spared)
          continue;
        Started started{waiting_.front(), output_.stagingFolder()};
        waiting_.pop_front();
        Job job = run_.common;
        job.graph = batch_.graphOf(started.what.job->index);
        job.outputFolder = started.staging;
        job.savesLater = true;
        worker.started[worker.client->submit(std::move(job))] = std::move(started);
      }
    }
  }

  void cancelAll() {
    isStopping_ = true;
    for (Worker& worker : workers_) {
      for (auto entry = worker.started.rbegin(); entry != worker.started.rend(); ++entry)
        worker.client->cancel(entry->first);
    }
  }

  void follow(Worker& worker, const Event& event) {
    if (const auto* ready = std::get_if<EngineReady>(&event)) {
      if (!ready->note.empty() && !worker.ready)
        run_.warned({.severity = Severity::Warning, .message = ready->note}, nullptr);
      worker.ready = *ready;
    } else if (const auto* stopped = std::get_if<EngineStopped>(&event)) {
      recover(worker, stopped->message);
    } else if (const auto* node = std::get_if<NodeFinished>(&event)) {
      worker.started.at(node->job).diskBytes += node->diskBytes;
    } else if (const auto* report = std::get_if<JobFinished>(&event)) {
      worker.started.at(report->job).report = *report;
      if (!report->isSaving) end(worker, report->job);
    } else if (const auto* saved = std::get_if<FilesSaved>(&event)) {
      JobFinished& whole = worker.started.at(saved->job).report.value();
      std::ranges::copy(saved->outputs, std::back_inserter(whole.outputs));
      std::ranges::copy(saved->problems, std::back_inserter(whole.problems));
      if (hasErrors(saved->problems)) whole.status = JobStatus::Failed;
      end(worker, saved->job);
    }
  }

  // The client takes care of the running job, but files that were being written are lost.
  void recover(Worker& worker, const std::string& message) {
    if (!worker.ready) {
      worker.isRetired = true;
      if (std::ranges::all_of(workers_, &Worker::isRetired)) throw runFailed("{}", message);
      return run_.warned(
          {.severity = Severity::Warning, .message = message + " The other devices go on."},
          nullptr);
    }
    for (auto entry = worker.started.begin(); entry != worker.started.end();) {
      auto& [id, started] = *entry++;
      if (!started.report) continue;
      started.report->status = JobStatus::Cancelled;
      if (++started.what.tries < mostTries) {
        waiting_.push_front(started.what);
      } else {
        started.report = {.status = JobStatus::Failed, .problems = {{.message = message}}};
      }
      end(worker, id);
    }
  }

  void end(Worker& worker, JobId id) {
    const Started started = std::move(worker.started.extract(id).mapped());
    const JobFinished& report = started.report.value();
    if (report.status == JobStatus::Cancelled) return BatchOutput::discard(started.staging);
    const BatchJob& job = *started.what.job;
    JobRecord record = JobRecord::waiting(batch_, job);
    record.status = statusName(report.status);
    record.seconds = report.seconds;
    record.peakBytes = report.peakBytes;
    record.diskBytes = started.diskBytes;
    record.device = worker.ready.value().device;
    std::vector<std::string> errors;
    for (const Problem& problem : report.problems) {
      if (problem.severity == Severity::Warning) run_.warned(problem, &job);
      if (problem.severity == Severity::Error)
        errors.push_back(describeProblem(batch_.sourceOf(job.index).graph(), problem));
    }
    record.error = join(errors, "\n");
    // Every later job would be sampled, and then fail in the same way.
    if (record.error.find(fullDiskWords) != std::string::npos)
      throw writeError(output_.folder(), ENOSPC);
    output_.commit(record, job.stem, report.outputs);
    BatchOutput::discard(started.staging);
    run_.ended(record);
  }

  const Batch& batch_;
  BatchOutput& output_;
  const BatchRun& run_;
  std::deque<Waiting> waiting_;
  bool isStopping_ = false;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<std::pair<Worker*, Event>> events_;
  std::list<Worker> workers_;  // Last: their clients' threads use the members above.
};

}  // namespace

void runBatch(const Batch& batch, Journal& journal, const BatchRun& run) {
  const BatchLock lock =
      BatchLock::ofJobs(journal.outputFolder(), batch, run.shard, run.stop, run.waiting);
  BatchOutput output(journal, batch, run.shard);
  const std::vector<const BatchJob*> jobs = journal.missingOf(batch.jobsOf(run.shard));
  run.starting(jobs.size());
  Foreman(batch, jobs, output, run).run();
}

}  // namespace gesso
