#pragma once

#include <QObject>
#include <deque>
#include <map>
#include <memory>

#include "engine/client/graph_summary.h"
#include "ui/services/engine_link.h"
#include "ui/services/history.h"
#include "ui/services/store_link.h"

namespace gesso::ui {

using QueueId = std::int64_t;

struct QueuedJob {
  enum class State : std::uint8_t {
    Waiting,
    Held,      // By the user.
    Restored,  // From an earlier start, and held until the user resumes it.
    Running,
    Cancelling,
    Finished,
  };

  QueueId id = 0;
  QString name;
  std::shared_ptr<const Job> job;
  GraphSummary summary;
  Workload workload;
  State state = State::Waiting;
  JobOutcome outcome;  // Once it has finished.

  // It passes over the whole graph, so the studio calls it on another thread. The job always gets
  // wantsPixels, for the gallery's sake.
  static QueuedJob of(Job job, const QString& name);

  bool isRunning() const { return state == State::Running || state == State::Cancelling; }
  bool isHeld() const { return state == State::Held || state == State::Restored; }
  bool isFinished() const { return state == State::Finished; }
  bool canMove() const { return !isRunning() && !isFinished(); }
  bool hasFailed() const {
    return isFinished() && outcome.status != JobStatus::Done &&
           outcome.status != JobStatus::Cancelled;
  }
};

// The window's jobs. It hands the engine one at a time, so that the rest can still be reordered,
// and keeps them under dataFolder(), so that they survive a restart or a kill.
class JobQueue : public QObject {
  Q_OBJECT

 public:
  // Of those that were done or cancelled. Failed ones stay until they are cleared.
  static constexpr int mostFinishedJobs = 100;

  // `engine` must outlive it.
  explicit JobQueue(EngineLink& engine);
  ~JobQueue() override;

  QueueId add(QueuedJob job);
  QueueId add(Job job, const QString& name) { return add(QueuedJob::of(std::move(job), name)); }
  // These do nothing to a job in a state that they do not apply to.
  void cancel(QueueId id);
  void cancelAll();
  // Puts waiting or held jobs before `next`, or last if that is not such a job.
  void move(const std::vector<QueueId>& ids, QueueId next);
  void setHeld(QueueId id, bool held);
  void resumeRestored();
  // A new job takes the place of a finished one. Returns its id, or 0.
  QueueId retry(QueueId id);
  void remove(const std::vector<QueueId>& finished);
  void clearFinished();

  // `updateNow` is asked as each job starts, and its answer gets the job on the client's thread, to
  // give it the budget and the models folders of that moment. Otherwise a retry would fail for the
  // reason that the user has just removed.
  using Update = std::function<void(Job&)>;
  void beforeEachStart(std::function<Update()> updateNow) { updateNow_ = std::move(updateNow); }

  // The running job ends, and no other starts. EngineLink::setPaused is what frees the GPU at once.
  void setPaused(bool paused);
  bool isPaused() const { return paused_; }

  // The running job, then those to come in order, then finished ones from the latest back.
  const std::deque<QueuedJob>& jobs() const { return jobs_; }
  const QueuedJob* find(QueueId id) const;
  // Whether the jobs of earlier starts have been read.
  bool isLoaded() const { return isLoaded_; }
  bool isRunning() const { return running_.has_value(); }
  // Held and restored ones included.
  int unfinishedJobs() const;
  // Those that are running or waiting their turn: not held or restored ones.
  int activeJobs() const;
  int restoredJobs() const;

  // For the active jobs whose time can be told.
  double secondsLeft() const;
  // Nothing if no job like it has run yet.
  std::optional<double> secondsLeft(const QueuedJob& job) const;
  // Of the running job: from 0 to 1, and its sampler's last report while one is at work.
  double share() const { return running_ ? running_->time.share() : 0; }
  std::optional<Progress> progress() const { return running_ ? running_->progress : std::nullopt; }

  EngineLink& engine() const { return engine_; }
  History& history() { return history_; }

 signals:
  // Every event of one of its jobs, always from the event loop. Each job ends with exactly one
  // JobFinished, by which time the counts above leave it out.
  void received(gesso::ui::QueueId id, const gesso::Event& event);
  void changed();
  // The queue or the gallery could not be read or written. Jobs still run.
  void failed(const QString& message);

 private:
  struct Running {
    JobId engineId = 0;
    TimeLeft time;
    std::optional<Progress> progress;
    int pictures = 0;
    std::map<NodeId, std::shared_ptr<const ResumePoint>> points;
  };

  std::deque<QueuedJob>::iterator place(QueueId id);
  std::deque<QueuedJob>::iterator firstFinished();
  void adopt(std::deque<QueuedJob> restored);
  void dispatch();
  void follow(const Event& event);
  void keep(QueueId id, const ResumePoint& point);
  void cancelOne(QueueId id);
  void finish(QueueId id, const JobFinished& report, int pictures);
  void forget(const std::vector<QueueId>& finished);
  void storeOrder();

  EngineLink& engine_;
  std::deque<QueuedJob> jobs_;
  std::optional<Running> running_;  // Of the first job.
  std::map<std::string, Pace> paces_;
  std::function<Update()> updateNow_;
  QueueId lastId_ = randomKey();
  bool paused_ = false;
  bool isLoaded_ = false;
  StoreLink store_;  // After running_, so that the last resume state is still there to write.
  History history_{store_};
};

}  // namespace gesso::ui
