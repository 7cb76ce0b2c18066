#pragma once

#include <QWidget>

class QLabel;
class QProgressBar;
class QPushButton;

namespace gesso::ui {

// Run, Cancel, and what the engine is doing.
class RunBar : public QWidget {
  Q_OBJECT

 public:
  explicit RunBar(QWidget* parent = nullptr);

  void showActivity(const QString& activity, double share = 0);
  void showJobs(int unfinished);
  QString activity() const;

 signals:
  void runClicked();
  void cancelClicked();

 private:
  QPushButton* cancel_;
  QLabel* activity_;
  QLabel* queued_;
  QProgressBar* progress_;
};

}  // namespace gesso::ui
