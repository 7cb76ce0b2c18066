#pragma once

#include <QStatusBar>

#include "ui/services/services.h"

class QLabel;
class QToolButton;

namespace gesso::ui {

// Problems, hints, the next run's forecast and the engine's memory.
class StatusBar : public QStatusBar {
  Q_OBJECT

 public:
  explicit StatusBar(Services& services);

  void showProblems(const std::vector<Problem>& problems);

 signals:
  void problemsClicked();
  void forecastClicked();

 private:
  void showForecast(const Forecaster& forecaster);

  QToolButton* problems_;
  QToolButton* forecast_;
};

}  // namespace gesso::ui
