#include "ui/queue/job_model.h"

#include <algorithm>

#include "ui/document/qt_text.h"
#include "ui/queue/job_text.h"

namespace gesso::ui {

bool JobModel::refresh() {
  if (unfinished_ == queue_.unfinishedJobs() && isRunning_ == queue_.isRunning() &&
      std::ranges::equal(ids_, queue_.jobs(), {}, {}, &QueuedJob::id)) {
    return false;
  }
  beginResetModel();
  unfinished_ = queue_.unfinishedJobs();
  isRunning_ = queue_.isRunning();
  ids_.clear();
  for (const QueuedJob& job : queue_.jobs()) ids_.push_back(job.id);
  endResetModel();
  return true;
}

const QueuedJob* JobModel::job(int row) const {
  const std::deque<QueuedJob>& jobs = queue_.jobs();
  if (row >= 0 && row < std::ssize(jobs) && jobs[row].id == id(row)) return &jobs[row];
  return queue_.find(id(row));
}

QVariant JobModel::data(const QModelIndex& index, int role) const {
  const QueuedJob* shown = job(index.row());
  if (shown == nullptr) return {};
  if (role == Qt::DisplayRole) return toQt(shown->name);
  if (role != Qt::AccessibleTextRole && role != Qt::ToolTipRole) return {};
  QStringList lines{toQt(shown->name), statusOf(queue_, *shown), subjectOf(shown->summary),
                    toQt(shown->outcome.reason)};
  lines.removeAll(QString());
  return role == Qt::ToolTipRole ? plainToolTip(lines.join('\n')) : lines.join(". ");
}

}  // namespace gesso::ui
