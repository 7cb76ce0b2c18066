#pragma once

#include <QAbstractListModel>

#include "ui/services/queue_link.h"

namespace gesso::ui {

// The queue's jobs as rows, as of the last refresh.
class JobModel : public QAbstractListModel {
 public:
  JobModel(const QueueLink& queue, QObject* parent) : QAbstractListModel(parent), queue_(queue) {}

  // Resets the model, and says so, only if jobs came, went, moved, began or ended.
  bool refresh();

  const QueueLink& queue() const { return queue_; }
  // Null if it has gone since.
  const QueuedJob* job(int row) const;
  QueueId id(int row) const { return row >= 0 && row < rowCount() ? ids_[row] : 0; }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(ids_.size());
  }
  QVariant data(const QModelIndex& index, int role) const override;

 private:
  const QueueLink& queue_;
  std::vector<QueueId> ids_;
  int unfinished_ = 0;
  bool isRunning_ = false;
};

}  // namespace gesso::ui
