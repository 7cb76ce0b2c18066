#pragma once

#include <QDialog>
#include <QElapsedTimer>
#include <QTimer>

#include "ui/batch/batch_form.h"
#include "ui/batch/batch_session.h"

class QBoxLayout;
class QLabel;
class QProgressBar;

namespace gesso::ui {

// Makes a batch of a graph as it was when the dialog opened, so that editing can go on.
class BatchDialog : public QDialog {
  Q_OBJECT

 public:
  BatchDialog(Services& services, std::shared_ptr<const Graph> graph, const QString& name,
              QWidget* parent);

  void reject() override;

 private:
  QPushButton* addButton(QBoxLayout& row, const QString& text, const std::function<void()>& act);
  void replan();
  void showPlan();
  void showProgress(int endedJobs, int jobs);
  void showEnding(const QString& message, bool isFault, const QString& sheet);
  void say(const QString& text, bool isFault);
  void enable();
  void save();

  std::shared_ptr<const Graph> graph_;
  QString name_;
  BatchSession session_;
  BatchForm* form_;
  QLabel* summary_;
  QLabel* news_;
  QLabel* sheet_;
  QProgressBar* progress_;
  QPushButton* save_ = nullptr;
  QPushButton* render_ = nullptr;
  std::vector<QPushButton*> sheetButtons_;
  QTimer afterTyping_;
  QElapsedTimer sinceFirstJob_;
  int timedJobs_ = 0;
};

}  // namespace gesso::ui
