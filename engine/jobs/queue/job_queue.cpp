#include "engine/jobs/queue/job_queue.h"

#include <algorithm>
#include <set>

#include "engine/jobs/queue/work_folders.h"

namespace gesso {
namespace {

using JobState = QueuedJob::State;

std::string reasonOf(const Graph& graph, const JobFinished& report) {
  const Severity worst = hasErrors(report.problems) ? Severity::Error : Severity::Warning;
  std::string reason;
  for (const Problem& problem : report.problems) {
    if (problem.severity != worst) continue;
    std::string line = describeProblem(graph, problem);
    if (line.starts_with("node ")) line[0] = 'N';
    reason += (reason.empty() ? "" : "\n") + line;
  }
  return reason;
}

bool isStopped(const QueuedJob& job) {
  return job.isFinished() && job.outcome.status != JobStatus::Done;
}

std::int64_t millisecondsNow() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now())
      .time_since_epoch()
      .count();
}

}  // namespace

JobId jobOf(const Event& event) {
  return std::visit(
      [](const auto& held) -> JobId {
        if constexpr (requires { held.job; }) {
          return held.job;
        } else {
          return 0;
        }
      },
      event);
}

JobQueue::JobQueue(Client& client, Options options)
    : client_(client), options_(std::move(options)) {}

// Otherwise the engine would run on, with no one to receive the job's events.
JobQueue::~JobQueue() {
  if (running_) client_.cancel(running_->engineId);
}

void JobQueue::restore(RestoredQueue restored) {
  paces_.merge(restored.paces);
  std::ranges::move(restored.jobs, std::inserter(jobs_, jobs_.begin() + (running_ ? 1 : 0)));
  std::ranges::stable_sort(jobs_, {}, [](const QueuedJob& job) {
    return std::pair(job.isFinished(), -job.outcome.endedMilliseconds);
  });
  if (options_.store != nullptr) {
    for (QueuedJob& job : jobs_) job.isMidway |= job.isHeld() && holdsWork(workFolderOf(job));
    options_.store->post([root = workRoot(), inUse = workFoldersInUse()](Store&) {
      removeStaleWorkFolders(root, inUse);
    });
  }
  tellOfChange();
}

void JobQueue::resumeRestored() {
  for (QueuedJob& job : jobs_) {
    if (job.state == JobState::Restored) job.state = JobState::Waiting;
  }
  dispatch();
  tellOfChange();
}

QueueId JobQueue::add(QueuedJob job, QueueId next) {
  const QueueId id = job.id = ++lastId_;
  const auto before = next == 0 ? jobs_.end() : place(next);
  const bool isLast = before == jobs_.end() || !before->canMove();
  const auto added = jobs_.insert(isLast ? firstFinished() : before, std::move(job));
  store([id, name = added->name, kept = added->job, details = added->details](Store& store) {
    store.queue().add(id, name, *kept, details);
  });
  if (!isLast) storeOrder();
  dispatch();
  tellOfChange();
  return id;
}

void JobQueue::cancel(QueueId id) {
  cancelOne(id);
  tellOfChange();
}

// From the last job back, so that cancelling one does not start the next.
void JobQueue::cancelAll() {
  std::vector<QueueId> ids;
  for (auto job = firstFinished(); job != jobs_.begin();) ids.push_back((--job)->id);
  for (const QueueId id : ids) cancelOne(id);
  tellOfChange();
}

void JobQueue::cancelOne(QueueId id) {
  const auto job = place(id);
  if (job == jobs_.end()) return;
  if (job->state == JobState::Running) {
    job->state = JobState::Cancelling;
    client_.cancel(running_->engineId);
  } else if (job->canMove()) {
    finish(id, {.status = JobStatus::Cancelled}, static_cast<int>(job->job->delivered.size()));
  }
}

void JobQueue::move(const std::vector<QueueId>& ids, QueueId next) {
  const std::set<QueueId> moved(ids.begin(), ids.end());
  const auto isMoved = [&](const QueuedJob& job) { return moved.contains(job.id); };
  const auto first = jobs_.begin() + (running_ ? 1 : 0);
  const auto end = firstFinished();
  const auto gap = std::ranges::find(first, end, next, &QueuedJob::id);
  std::stable_partition(first, gap, std::not_fn(isMoved));
  std::stable_partition(gap, end, isMoved);
  storeOrder();
  tellOfChange();
}

void JobQueue::setHeld(QueueId id, bool held) {
  const auto job = place(id);
  if (job == jobs_.end() || !job->canMove()) return;
  job->state = held ? JobState::Held : JobState::Waiting;
  store([id, held](Store& store) { store.queue().setHeld(id, held); });
  dispatch();
  tellOfChange();
}

QueueId JobQueue::retry(QueueId id) {
  const auto old = place(id);
  if (old == jobs_.end() || !old->isFinished()) return 0;
  Job job = *old->job;
  job.resumePoints.clear();
  job.delivered.clear();
  if (options_.store != nullptr)
    job.workFolder = old->outcome.status == JobStatus::Done ? Path() : workFolderOf(*old);
  QueuedJob again = QueuedJob::of(std::move(job), old->name);
  again.details = old->details;
  jobs_.erase(old);
  const QueueId added = add(std::move(again));
  store([id](Store& store) { store.queue().remove(id); });
  return added;
}

void JobQueue::remove(const std::vector<QueueId>& ids) {
  forget(ids);
  tellOfChange();
}

void JobQueue::clearFinished() {
  std::vector<QueueId> ids;
  for (auto job = firstFinished(); job != jobs_.end(); ++job) ids.push_back(job->id);
  remove(ids);
}

void JobQueue::forget(const std::vector<QueueId>& ids) {
  const std::set<QueueId> wanted(ids.begin(), ids.end());
  std::vector<std::pair<QueueId, Path>> gone;
  std::erase_if(jobs_, [&](const QueuedJob& job) {
    if (!wanted.contains(job.id) || !(job.isFinished() || job.canMove())) return false;
    gone.emplace_back(job.id, workFolderOf(job));
    return true;
  });
  if (options_.store == nullptr) return;
  store([gone, inUse = workFoldersInUse()](Store& store) {
    store.transact([&] {
      for (const auto& [id, workFolder] : gone) store.queue().remove(id);
    });
    for (const auto& [id, workFolder] : gone) {
      if (!inUse.contains(workFolder)) removeWorkFolder(workFolder);
    }
  });
}

void JobQueue::setPaused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  dispatch();
  tellOfChange();
}

void JobQueue::setEnginePaused(bool paused) {
  isEnginePaused_ = paused;
  dispatch();
  tellOfChange();
}

const QueuedJob* JobQueue::find(QueueId id) const {
  const auto found = std::ranges::find(jobs_, id, &QueuedJob::id);
  return found == jobs_.end() ? nullptr : &*found;
}

JobQueue::Place JobQueue::place(QueueId id) { return std::ranges::find(jobs_, id, &QueuedJob::id); }

JobQueue::Place JobQueue::firstFinished() { return jobs_.begin() + unfinishedJobs(); }

int JobQueue::unfinishedJobs() const {
  return static_cast<int>(std::ranges::partition_point(jobs_, std::not_fn(&QueuedJob::isFinished)) -
                          jobs_.begin());
}

int JobQueue::activeJobs() const {
  return unfinishedJobs() - static_cast<int>(std::ranges::count_if(jobs_, &QueuedJob::isHeld));
}

int JobQueue::restoredJobs() const {
  return static_cast<int>(std::ranges::count(jobs_, JobState::Restored, &QueuedJob::state));
}

double JobQueue::secondsLeft() const {
  double seconds = 0;
  for (const QueuedJob& job : jobs_) {
    if (!job.isHeld()) seconds += secondsLeft(job).value_or(0);
  }
  return seconds;
}

std::optional<double> JobQueue::secondsLeft(const QueuedJob& job) const {
  if (job.isFinished() || job.state == JobState::Saving) return 0;
  if (job.isRunning() && running_->time.seconds()) return running_->time.seconds();
  const auto pace = paces_.find(job.workload.key);
  if (pace == paces_.end()) return std::nullopt;
  return pace->second.secondsFor(job.workload);
}

Path JobQueue::workRoot() const { return options_.store->folder() / "work"; }

Path JobQueue::workFolderOf(const QueuedJob& job) const {
  if (options_.store == nullptr || !job.job->workFolder.empty()) return job.job->workFolder;
  return workRoot() / std::to_string(job.id);
}

std::vector<const QueuedJob*> JobQueue::resumableJobs() const {
  std::vector<const QueuedJob*> resumable;
  for (const QueuedJob& job : jobs_) {
    if (isStopped(job) && resumable.size() < options_.mostResumable) resumable.push_back(&job);
  }
  return resumable;
}

std::set<Path> JobQueue::workFoldersInUse() const {
  std::set<Path> folders;
  for (const QueuedJob& job : jobs_) {
    if (!job.isFinished()) folders.insert(workFolderOf(job));
  }
  for (const QueuedJob* job : resumableJobs()) folders.insert(workFolderOf(*job));
  return folders;
}

// Called as a job is stopped, which leaves at most one over the limit.
void JobQueue::removeOldestWork() {
  std::size_t count = 0;
  const auto oldest = std::ranges::find_if(jobs_, [&](const QueuedJob& job) {
    return isStopped(job) && count++ == options_.mostResumable;
  });
  if (oldest == jobs_.end() || workFoldersInUse().contains(workFolderOf(*oldest))) return;
  store([folder = workFolderOf(*oldest)](Store&) { removeWorkFolder(folder); });
}

void JobQueue::dispatch() {
  if (running_ || paused_ || isEnginePaused_) return;
  const auto next = std::ranges::find(jobs_, JobState::Waiting, &QueuedJob::state);
  if (next == jobs_.end()) return;
  next->state = JobState::Running;
  if (next != jobs_.begin()) {
    std::rotate(jobs_.begin(), next, std::next(next));
    storeOrder();
  }
  const std::shared_ptr<const Job> first = jobs_.front().job;
  std::vector<std::shared_ptr<const Job>> upcoming;
  for (const QueuedJob& later : jobs_) {
    if (upcoming.size() + first->upcoming.size() >= mostUpcoming) break;
    if (later.state == JobState::Waiting) upcoming.push_back(later.job);
  }
  running_ = Running{.pictures = static_cast<int>(first->delivered.size())};
  running_->engineId =
      client_.submitMade([first, upcoming, workFolder = workFolderOf(jobs_.front()),
                          update = options_.updateNow ? options_.updateNow() : nullptr] {
        Job job = *first;
        job.workFolder = workFolder;
        for (const auto& later : upcoming) job.upcoming.push_back(later->graph);
        if (update) update(job);
        return job;
      });
}

void JobQueue::follow(const Event& event) {
  if (const auto* saved = std::get_if<FilesSaved>(&event)) {
    if (saving_.contains(saved->job)) endSaving(*saved);
  } else if (running_ && jobOf(event) == running_->engineId) {
    followRunning(event);
  }
}

void JobQueue::followRunning(const Event& event) {
  const QueuedJob& job = jobs_.front();
  const QueueId id = job.id;
  running_->time.follow(event);
  if (const auto pace = running_->time.pace(job.workload)) paces_[job.workload.key] = *pace;

  bool isNews =
      !std::holds_alternative<ResumePoint>(event) && !std::holds_alternative<TextWritten>(event);
  if (const auto* report = std::get_if<JobFinished>(&event)) return endRunning(*report);
  if (const auto* progress = std::get_if<Progress>(&event)) {
    running_->progress = *progress;
  } else if (std::holds_alternative<NodeFinished>(event)) {
    running_->progress.reset();
  } else if (const auto* picture = std::get_if<Picture>(&event)) {
    isNews = !picture->isPreview;
    if (isNews) ++running_->pictures;
  } else if (const auto* full = std::get_if<DiskFull>(&event)) {
    running_->fullDisk = full->message;
  } else if (std::holds_alternative<JobStarted>(event)) {
    running_->fullDisk.clear();
  }
  if (options_.received) options_.received(id, event);
  if (isNews) tellOfChange();
}

void JobQueue::endRunning(const JobFinished& report) {
  QueuedJob& job = jobs_.front();
  const Running ended = *std::exchange(running_, std::nullopt);
  if (const auto pace = ended.time.pace(job.workload); pace && report.status == JobStatus::Done)
    store([key = job.workload.key, pace](Store& store) { store.queue().setPace(key, *pace); });
  if (report.isSaving) {
    job.state = JobState::Saving;
    saving_[report.job] = {job.id, report};
  } else {
    finish(job.id, report, ended.pictures);
  }
  dispatch();
  tellOfChange();
}

void JobQueue::endSaving(const FilesSaved& saved) {
  auto [id, report] = std::move(saving_.extract(saved.job).mapped());
  if (saved.problems.empty()) {
    report.isSaving = false;
    std::ranges::copy(saved.outputs, std::back_inserter(report.outputs));
    finish(id, report, static_cast<int>(report.outputs.size()));
  } else {
    saveAgain(id);
  }
  dispatch();
  tellOfChange();
}

// Runs the job again with `savesLater` off. If the fault lasts, it then waits for room or fails.
void JobQueue::saveAgain(QueueId id) {
  const auto job = place(id);
  Job again = *job->job;
  again.savesLater = false;
  job->job = std::make_shared<const Job>(std::move(again));
  job->state = JobState::Waiting;
}

void JobQueue::finish(QueueId id, const JobFinished& report, int pictures) {
  const auto job = place(id);
  const auto end = firstFinished();
  if (options_.finalDetails) job->details = options_.finalDetails(*job, report);
  job->state = JobState::Finished;
  job->outcome = {report.status, reasonOf(job->job->graph, report), report.seconds, pictures,
                  millisecondsNow()};
  // The work folder is removed only once the outcome is stored. Otherwise, after a kill between the
  // two, the job would run and save again.
  store([id, outcome = job->outcome, kept = job->job, details = job->details,
         workFolder = workFolderOf(*job)](Store& store) {
    store.transact([&] {
      store.queue().finish(id, outcome);
      if (!details.empty()) store.queue().setDetails(id, *kept, details);
    });
    if (outcome.status == JobStatus::Done) removeWorkFolder(workFolder);
  });
  std::rotate(job, std::next(job), end);
  if (report.status != JobStatus::Done) removeOldestWork();
  if (options_.received) options_.received(id, report);

  std::vector<QueueId> old;
  std::size_t kept = 0;
  for (auto each = firstFinished(); each != jobs_.end(); ++each) {
    if (!each->hasFailed() && ++kept > options_.mostFinished) old.push_back(each->id);
  }
  if (!old.empty()) forget(old);
}

void JobQueue::store(StoreThread::Work change) const {
  if (options_.store != nullptr) options_.store->write(std::move(change));
}

void JobQueue::storeOrder() {
  if (options_.store == nullptr) return;
  std::vector<QueueId> ids;
  for (const QueuedJob& job : jobs_) {
    if (!job.isFinished()) ids.push_back(job.id);
  }
  store([ids](Store& store) { store.queue().setOrder(ids); });
}

void JobQueue::tellOfChange() const {
  if (options_.changed) options_.changed();
}

}  // namespace gesso
