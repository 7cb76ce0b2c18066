#pragma once

#include <QListView>
#include <QTimer>

#include "ui/queue/job_row.h"

namespace gesso::ui {

// The queue's rows: selecting them, pressing their buttons and dragging them into another order.
class JobList : public QListView {
  Q_OBJECT

 public:
  JobList(const QueueLink& queue, QWidget* parent);

  // The selection stays on the same jobs.
  void refresh();
  // In the list's order.
  std::vector<const QueuedJob*> selectedJobs() const;

 signals:
  void buttonPressed(gesso::QueueId id, gesso::ui::JobButton button);
  // The selected jobs were dropped before `next`, or last if it is 0.
  void dropped(gesso::QueueId next);

 protected:
  void mousePressEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  bool event(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  std::optional<JobButton> buttonAt(QPoint point) const;
  // The row that a drop would go before.
  int gapAt(QPoint point) const;
  void scrollNearEdges();
  void endDrag();

  JobModel* model_;
  std::optional<QPoint> pressedAt_;  // On a job that can move.
  std::optional<QPoint> draggedTo_;
  bool pressIsSpent_ = false;  // On a button, or on a drag that Escape ended.
  QTimer edgeScroll_;
};

}  // namespace gesso::ui
