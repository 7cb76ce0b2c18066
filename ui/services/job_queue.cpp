#include "ui/services/job_queue.h"

#include <QDateTime>
#include <algorithm>
#include <set>

#include "engine/core/locations.h"
#include "ui/document/qt_text.h"

namespace gesso::ui {
namespace {

using State = QueuedJob::State;

std::deque<QueuedJob> restoredFrom(Store& store) {
  std::deque<QueuedJob> jobs;
  for (StoredJob& stored : store.queue().adopt()) {
    QueuedJob& job = jobs.emplace_back(QueuedJob::of(std::move(stored.job), toQt(stored.name)));
    job.id = stored.key;
    job.state = stored.held ? State::Held : State::Restored;
    if (!stored.outcome) continue;
    job.state = State::Finished;
    job.outcome = *stored.outcome;
  }
  return jobs;
}

// 0 for news of the engine as a whole.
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

}  // namespace

QueuedJob QueuedJob::of(Job job, const QString& name) {
  job.wantsPixels = true;
  QueuedJob entry{.name = name, .summary = summarize(job.graph), .workload = workloadOf(job)};
  entry.job = std::make_shared<const Job>(std::move(job));
  return entry;
}

JobQueue::JobQueue(EngineLink& engine) : engine_(engine), store_(dataFolder()) {
  connect(&engine, &EngineLink::received, this, &JobQueue::follow);
  connect(&engine, &EngineLink::pausedChanged, this, [this] {
    dispatch();
    emit changed();
  });
  connect(&store_, &StoreLink::failed, this, &JobQueue::failed);
  store_.ask(
      this, [](Store& store) { return store.queue().paces(); },
      [this](std::map<std::string, Pace> paces) { paces_.merge(paces); });
  store_.ask(this, restoredFrom, [this](std::deque<QueuedJob> jobs) { adopt(std::move(jobs)); });
}

// The job stays in the store for the next start, so the engine must not go on with it unheard.
JobQueue::~JobQueue() {
  if (running_) engine_.client().cancel(running_->engineId);
}

void JobQueue::adopt(std::deque<QueuedJob> restored) {
  std::ranges::move(restored, std::inserter(jobs_, jobs_.begin() + (running_ ? 1 : 0)));
  std::ranges::stable_sort(jobs_, {}, [](const QueuedJob& job) {
    return std::pair(job.isFinished(), -job.outcome.endedMilliseconds);
  });
  isLoaded_ = true;
  emit changed();
}

QueueId JobQueue::add(QueuedJob job) {
  const QueueId id = job.id = ++lastId_;
  const auto added = jobs_.insert(firstFinished(), std::move(job));
  store_.post([id, name = added->name.toStdString(), kept = added->job](Store& store) {
    store.queue().add(id, name, *kept);
  });
  dispatch();
  emit changed();
  return id;
}

void JobQueue::cancel(QueueId id) {
  cancelOne(id);
  emit changed();
}

void JobQueue::cancelAll() {
  while (unfinishedJobs() > (running_ ? 1 : 0)) cancelOne(std::prev(firstFinished())->id);
  if (running_) cancelOne(jobs_.front().id);
  emit changed();
}

void JobQueue::cancelOne(QueueId id) {
  const auto job = place(id);
  if (job == jobs_.end()) return;
  if (job->state == State::Running) {
    job->state = State::Cancelling;
    engine_.client().cancel(running_->engineId);
  } else if (job->canMove()) {
    const JobFinished report{.status = JobStatus::Cancelled};
    finish(id, report, static_cast<int>(job->job->delivered.size()));
    QMetaObject::invokeMethod(
        this, [this, id, report] { emit received(id, report); }, Qt::QueuedConnection);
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
  emit changed();
}

void JobQueue::setHeld(QueueId id, bool held) {
  const auto job = place(id);
  if (job == jobs_.end() || !job->canMove()) return;
  job->state = held ? State::Held : State::Waiting;
  store_.post([id, held](Store& store) { store.queue().setHeld(id, held); });
  dispatch();
  emit changed();
}

void JobQueue::resumeRestored() {
  for (QueuedJob& job : jobs_) {
    if (job.state == State::Restored) job.state = State::Waiting;
  }
  dispatch();
  emit changed();
}

QueueId JobQueue::retry(QueueId id) {
  const QueuedJob* old = find(id);
  if (old == nullptr || !old->isFinished()) return 0;
  Job job = *old->job;
  job.resumePoints.clear();
  job.delivered.clear();
  const QueueId added = add(std::move(job), QString(old->name));
  remove({id});
  return added;
}

void JobQueue::remove(const std::vector<QueueId>& finished) {
  forget(finished);
  emit changed();
}

void JobQueue::clearFinished() {
  std::vector<QueueId> ids;
  for (auto job = firstFinished(); job != jobs_.end(); ++job) ids.push_back(job->id);
  remove(ids);
}

void JobQueue::forget(const std::vector<QueueId>& finished) {
  const std::set<QueueId> wanted(finished.begin(), finished.end());
  std::vector<QueueId> gone;
  std::erase_if(jobs_, [&](const QueuedJob& job) {
    if (!job.isFinished() || !wanted.contains(job.id)) return false;
    gone.push_back(job.id);
    return true;
  });
  store_.post([gone](Store& store) {
    store.transact([&] {
      for (const QueueId id : gone) store.queue().remove(id);
    });
  });
}

void JobQueue::setPaused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  dispatch();
  emit changed();
}

const QueuedJob* JobQueue::find(QueueId id) const {
  const auto found = std::ranges::find(jobs_, id, &QueuedJob::id);
  return found == jobs_.end() ? nullptr : &*found;
}

std::deque<QueuedJob>::iterator JobQueue::place(QueueId id) {
  return std::ranges::find(jobs_, id, &QueuedJob::id);
}

std::deque<QueuedJob>::iterator JobQueue::firstFinished() {
  return jobs_.begin() + unfinishedJobs();
}

int JobQueue::unfinishedJobs() const {
  return static_cast<int>(std::ranges::partition_point(jobs_, std::not_fn(&QueuedJob::isFinished)) -
                          jobs_.begin());
}

int JobQueue::activeJobs() const {
  return unfinishedJobs() - static_cast<int>(std::ranges::count_if(jobs_, &QueuedJob::isHeld));
}

int JobQueue::restoredJobs() const {
  return static_cast<int>(std::ranges::count(jobs_, State::Restored, &QueuedJob::state));
}

double JobQueue::secondsLeft() const {
  double seconds = 0;
  for (const QueuedJob& job : jobs_) {
    if (!job.isHeld()) seconds += secondsLeft(job).value_or(0);
  }
  return seconds;
}

std::optional<double> JobQueue::secondsLeft(const QueuedJob& job) const {
  if (job.isFinished()) return 0;
  if (job.isRunning() && running_->time.seconds()) return running_->time.seconds();
  const auto pace = paces_.find(job.workload.key);
  if (pace == paces_.end()) return std::nullopt;
  return pace->second.secondsFor(job.workload);
}

void JobQueue::dispatch() {
  if (running_ || paused_ || engine_.isPaused()) return;
  const auto next = std::ranges::find(jobs_, State::Waiting, &QueuedJob::state);
  if (next == jobs_.end()) return;
  next->state = State::Running;
  if (next != jobs_.begin()) {
    std::rotate(jobs_.begin(), next, std::next(next));
    storeOrder();
  }
  const std::shared_ptr<const Job> first = jobs_.front().job;
  std::vector<std::shared_ptr<const Job>> upcoming;
  for (const QueuedJob& later : jobs_) {
    if (upcoming.size() == mostUpcoming) break;
    if (later.state == State::Waiting) upcoming.push_back(later.job);
  }
  running_ = Running{.pictures = static_cast<int>(first->delivered.size())};
  running_->engineId =
      engine_.client().submitMade([first, upcoming, update = updateNow_ ? updateNow_() : Update()] {
        Job job = *first;
        for (const auto& later : upcoming) job.upcoming.push_back(later->graph);
        if (update) update(job);
        return job;
      });
}

void JobQueue::follow(const Event& event) {
  if (!running_ || jobOf(event) != running_->engineId) return;
  const QueuedJob& job = jobs_.front();
  const QueueId id = job.id;
  running_->time.follow(event);
  const std::optional<Pace> pace = running_->time.pace(job.workload);
  if (pace) paces_[job.workload.key] = *pace;

  bool isNews = true;
  if (const auto* progress = std::get_if<Progress>(&event)) {
    running_->progress = *progress;
  } else if (std::holds_alternative<NodeFinished>(event)) {
    running_->progress.reset();
  } else if (const auto* point = std::get_if<ResumePoint>(&event)) {
    keep(id, *point);
    isNews = false;
  } else if (const auto* picture = std::get_if<Picture>(&event)) {
    isNews = !picture->isPreview;
    if (isNews) {
      ++running_->pictures;
      history_.record(id, job.name, job.job, *picture);
    }
  } else if (const auto* report = std::get_if<JobFinished>(&event)) {
    if (pace && report->status == JobStatus::Done) {
      store_.post(
          [key = job.workload.key, pace](Store& store) { store.queue().setPace(key, *pace); });
    }
    finish(id, *report, std::exchange(running_, std::nullopt)->pictures);
  }
  emit received(id, event);
  dispatch();
  if (isNews) emit changed();
}

// A slow disk skips the states that a later step has made useless.
void JobQueue::keep(QueueId id, const ResumePoint& point) {
  auto& latest = running_->points[point.node] = std::make_shared<const ResumePoint>(point);
  store_.post([id, wanted = std::weak_ptr(latest)](Store& store) {
    if (const auto kept = wanted.lock()) store.queue().keep(id, *kept);
  });
}

void JobQueue::finish(QueueId id, const JobFinished& report, int pictures) {
  const auto job = place(id);
  const auto end = firstFinished();
  job->state = State::Finished;
  job->outcome = {report.status, reasonOf(job->job->graph, report), report.seconds, pictures,
                  QDateTime::currentMSecsSinceEpoch()};
  store_.post([id, outcome = job->outcome](Store& store) { store.queue().finish(id, outcome); });
  std::rotate(job, std::next(job), end);

  std::vector<QueueId> old;
  int kept = 0;
  for (auto each = firstFinished(); each != jobs_.end(); ++each) {
    if (!each->hasFailed() && ++kept > mostFinishedJobs) old.push_back(each->id);
  }
  if (!old.empty()) forget(old);
}

void JobQueue::storeOrder() {
  std::vector<QueueId> ids;
  for (const QueuedJob& job : jobs_) {
    if (!job.isFinished()) ids.push_back(job.id);
  }
  store_.post([ids](Store& store) { store.queue().setOrder(ids); });
}

}  // namespace gesso::ui
