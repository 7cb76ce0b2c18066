#include "ui/panels/run_bar.h"

#include <QGridLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

#include "ui/theme/theme.h"

namespace gesso::ui {

RunBar::RunBar(QWidget* parent)
    : QWidget(parent),
      run_(new QPushButton(tr("Run"), this)),
      cancel_(new QPushButton(tr("Cancel"), this)),
      activity_(theme::plainLabel(this, "quiet")),
      queued_(theme::plainLabel(this, "quiet")),
      progress_(new QProgressBar(this)) {
  run_->setObjectName("run");
  run_->setToolTip(tr("Ctrl+Enter"));
  setPrimary(true);
  cancel_->setObjectName("cancel");
  cancel_->setToolTip(tr("Ctrl+Alt+Enter"));
  for (QPushButton* button : {run_, cancel_}) button->setFocusPolicy(Qt::TabFocus);
  activity_->setMinimumWidth(1);
  progress_->setRange(0, 1000);
  progress_->setTextVisible(false);
  progress_->setFixedHeight(4);
  auto* status = new QHBoxLayout;
  status->addWidget(activity_, 1);
  status->addWidget(queued_);
  auto* layout = new QGridLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(8);
  layout->setColumnStretch(0, 1);
  layout->addWidget(run_, 0, 0);
  layout->addWidget(cancel_, 0, 1);
  layout->addLayout(status, 1, 0, 1, 2);
  layout->addWidget(progress_, 2, 0, 1, 2);
  connect(run_, &QPushButton::clicked, this, &RunBar::runClicked);
  connect(cancel_, &QPushButton::clicked, this, &RunBar::cancelClicked);
  showActivity(tr("Ready"));
  showJobs(0);
}

void RunBar::showActivity(const QString& activity, double share) {
  showsRefusal_ = false;
  activity_->setText(activity);
  progress_->setValue(qRound(share * progress_->maximum()));
}

void RunBar::showRefusal(const QString& reason) {
  showActivity(reason);
  showsRefusal_ = true;
}

void RunBar::withdrawRefusal() {
  if (showsRefusal_) showActivity(tr("Ready"));
}

void RunBar::showJobs(int unfinished) {
  cancel_->setEnabled(unfinished > 0);
  queued_->setText(unfinished > 1 ? tr("%1 more queued").arg(unfinished - 1) : QString());
}

void RunBar::setPrimary(bool primary) { theme::setRole(run_, primary ? "primary" : ""); }

QString RunBar::activity() const { return activity_->text(); }

}  // namespace gesso::ui
