#pragma once

#include <QAbstractItemDelegate>

#include "ui/queue/job_model.h"

class QAbstractItemView;

namespace gesso::ui {

enum class JobButton : std::uint8_t { Hold, Release, Cancel, Retry, Remove };

struct PlacedButton {
  JobButton button;
  QRect rect;
};

// Those that a job's row offers while the pointer is on it or it is selected.
std::vector<PlacedButton> buttonsOf(const QueuedJob& job, const QRect& row);

// Paints a job's row.
class JobRow : public QAbstractItemDelegate {
 public:
  JobRow(const JobModel& model, QAbstractItemView* view);

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override;
  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
  bool helpEvent(QHelpEvent* event, QAbstractItemView* view, const QStyleOptionViewItem& option,
                 const QModelIndex& index) override;

 private:
  const JobModel& model_;
  const QAbstractItemView& view_;
};

}  // namespace gesso::ui
