#include "ui/queue/job_text.h"

#include <algorithm>
#include <cmath>

#include "ui/document/qt_text.h"

namespace gesso::ui {
namespace {

using State = QueuedJob::State;

QString outcomeOf(const JobOutcome& outcome) {
  switch (outcome.status) {
    case JobStatus::Done:
      return outcome.pictures > 1 ? QueueLink::tr("%1 pictures in %2")
                                        .arg(outcome.pictures)
                                        .arg(roughDuration(outcome.seconds))
                                  : QueueLink::tr("Done in %1").arg(roughDuration(outcome.seconds));
    case JobStatus::Cancelled:
      return QueueLink::tr("Cancelled");
    case JobStatus::DoesNotFit:
      return QueueLink::tr("Does not fit");
    default:
      return QueueLink::tr("Failed");
  }
}

QString joined(const QString& first, const QString& second) {
  return first.isEmpty() || second.isEmpty() ? first + second : first + " · " + second;
}

}  // namespace

QString roughDuration(double seconds) {
  const qint64 whole = std::llround(std::clamp(seconds, 1.0, 1e9));
  if (whole < 60) return QueueLink::tr("%1 s").arg(whole);
  if (whole < 600 && whole % 60 != 0)
    return QueueLink::tr("%1 min %2 s").arg(whole / 60).arg(whole % 60);
  const qint64 minutes = (whole + 30) / 60;
  if (minutes < 60) return QueueLink::tr("%1 min").arg(minutes);
  if (minutes % 60 == 0) return QueueLink::tr("%1 h").arg(minutes / 60);
  return QueueLink::tr("%1 h %2 min").arg(minutes / 60).arg(minutes % 60);
}

QString statusOf(const QueueLink& queue, const QueuedJob& job) {
  const std::optional<double> seconds = queue.secondsLeft(job);
  const QString time = seconds ? roughDuration(*seconds) : QString();
  switch (job.state) {
    case State::Waiting:
      return seconds ? QueueLink::tr("About %1").arg(time) : QueueLink::tr("Waiting");
    case State::Held:
      return QueueLink::tr("Held");
    case State::Restored:
      return job.isMidway ? QueueLink::tr("Paused midway") : QueueLink::tr("Paused");
    case State::Cancelling:
      return QueueLink::tr("Cancelling…");
    case State::Saving:
      return QueueLink::tr("Saving…");
    case State::Finished:
      return outcomeOf(job.outcome);
    case State::Running:
      break;
  }
  if (!queue.fullDisk().empty()) return QueueLink::tr("Waiting for disk space");
  const std::optional<Progress> progress = queue.progress();
  const QString step =
      progress ? QueueLink::tr("Step %1/%2").arg(progress->step).arg(progress->steps) : QString();
  if (queue.engine().isPaused()) return joined(step, QueueLink::tr("Paused"));
  if (!seconds && !progress) return QueueLink::tr("Starting…");
  return joined(step, seconds ? QueueLink::tr("%1 left").arg(time) : QString());
}

QString subjectOf(const GraphSummary& summary) {
  constexpr int mostBytes = 600;

  const std::vector<std::string>& about =
      summary.prompts.empty() ? summary.models : summary.prompts;
  return joined(
      summary.seeds.empty() ? QString() : QueueLink::tr("Seed %1").arg(toQt(summary.seeds[0])),
      about.empty() ? QString() : toQt(about[0].substr(0, mostBytes)).simplified());
}

QString summaryOf(const QueueLink& queue) {
  const int active = queue.activeJobs();
  const int held = queue.unfinishedJobs() - active;
  QString pause;
  if (queue.isPaused())
    pause = queue.isRunning() ? QueueLink::tr("Pausing after this job") : QueueLink::tr("Paused");
  if (!queue.fullDisk().empty()) pause = QueueLink::tr("Disk full");
  if (queue.engine().isPaused()) pause = QueueLink::tr("Engine paused");
  if (active == 0) {
    if (held > 0) return joined(pause, QueueLink::tr("%1 on hold").arg(held));
    return pause.isEmpty() ? QueueLink::tr("Nothing to run") : pause;
  }
  const QString count = active == 1 ? QueueLink::tr("1 job") : QueueLink::tr("%1 jobs").arg(active);
  const bool allKnown = std::ranges::all_of(queue.jobs(), [&](const QueuedJob& job) {
    return job.isHeld() || queue.secondsLeft(job).has_value();
  });
  const double seconds = queue.fullDisk().empty() ? queue.secondsLeft() : 0;
  const QString left = allKnown ? QueueLink::tr("%1 left") : QueueLink::tr("over %1 left");
  return joined(pause, joined(count, seconds > 0 ? left.arg(roughDuration(seconds)) : QString()));
}

}  // namespace gesso::ui
