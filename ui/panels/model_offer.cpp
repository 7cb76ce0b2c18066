#include "ui/panels/model_offer.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

constexpr int progressSteps = 1000;

}  // namespace

ModelOffer::ModelOffer(ModelLibrary& library, QWidget* parent)
    : QFrame(parent),
      library_(library),
      heading_(theme::plainLabel(this, "heading")),
      detail_(theme::plainLabel(this, "quiet")),
      progress_(new QProgressBar(this)),
      download_(new QPushButton(this)),
      selfTest_(new QPushButton(tr("Run the self-test"), this)),
      cancel_(new QPushButton(tr("Cancel download"), this)) {
  download_->setObjectName("download");
  selfTest_->setObjectName("selfTest");
  cancel_->setObjectName("cancelDownload");
  selfTest_->setToolTip(tr("A tiny built-in model that draws shapes, to check that Gesso works."));
  progress_->setRange(0, progressSteps);
  progress_->setTextVisible(false);
  progress_->setFixedHeight(5);
  auto* words = new QVBoxLayout;
  words->setSpacing(4);
  for (QLabel* label : {heading_, detail_}) {
    label->setWordWrap(true);
    label->setMinimumWidth(1);
    words->addWidget(label);
  }
  words->addWidget(progress_);
  auto* layout = new QHBoxLayout(this);
  layout->setSpacing(8);
  layout->addLayout(words, 1);
  layout->addSpacing(12);
  for (QPushButton* button : {download_, selfTest_, cancel_}) layout->addWidget(button);

  connect(download_, &QPushButton::clicked, this, &ModelOffer::startDownload);
  connect(selfTest_, &QPushButton::clicked, this, &ModelOffer::selfTestChosen);
  connect(cancel_, &QPushButton::clicked, &downloader_, &Downloader::cancel);
  connect(&downloader_, &Downloader::progressed, this, &ModelOffer::showProgress);
  connect(&downloader_, &Downloader::ended, this, &ModelOffer::endDownload);
  hide();
}

void ModelOffer::setNeeded(const std::string& name) {
  const CatalogueModel* model = library_.downloads().find(name);
  if (std::exchange(needed_, model) == model) return;
  failure_.reset();
  insisting_ = false;
  refresh();
}

void ModelOffer::insist(bool takeFocus) {
  insisting_ = true;
  refresh();
  if (takeFocus && fetching_ == nullptr) defaultButton()->setFocus();
}

void ModelOffer::keyPressEvent(QKeyEvent* event) {
  auto* button = qobject_cast<QPushButton*>(focusWidget());
  const bool isEnter = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
  // A held Ctrl+Enter must not turn into a download when Ctrl is let go first.
  if (button != nullptr && isEnter && !event->isAutoRepeat()) {
    button->click();
  } else {
    QFrame::keyPressEvent(event);
  }
}

void ModelOffer::startDownload() {
  if (needed_ == nullptr || fetching_ != nullptr) return;
  fetching_ = needed_;
  failure_.reset();
  insisting_ = false;
  downloader_.start(*fetching_, library_.folders().firstRoot());
  // Hiding the focused button would hand the focus, and a second Enter, to its neighbour.
  setFocus();
  showProgress({.totalBytes = fetching_->bytes()});
  refresh();
}

void ModelOffer::showProgress(const DownloadProgress& progress) {
  const auto total = std::max<std::uint64_t>(progress.totalBytes, 1);
  progress_->setValue(static_cast<int>(progress.doneBytes * progressSteps / total));
  if (progress.waiting) {
    detail_->setText(
        tr("Waiting for another Gesso that is downloading it. The graph runs when it is here."));
  } else if (progress.verifying) {
    detail_->setText(tr("Checking %1…").arg(toQt(progress.file)));
  } else {
    detail_->setText(
        tr("%1 of %2. The graph runs when it is here.")
            .arg(toQt(formatBytes(progress.doneBytes)), toQt(formatBytes(progress.totalBytes))));
  }
}

void ModelOffer::endDownload(DownloadEnd end, const QString& message) {
  const CatalogueModel* model = std::exchange(fetching_, nullptr);
  if (end == DownloadEnd::Done) {
    if (needed_ == model) {
      needed_ = nullptr;
      emit downloaded();
    }
    library_.rescan();
  } else if (end != DownloadEnd::Cancelled) {
    needed_ = model;
    failure_ = end;
    failureMessage_ = message;
  }
  refresh();
  if (failure_ && hasFocus()) defaultButton()->setFocus();
}

QPushButton* ModelOffer::defaultButton() const {
  return failure_ == DownloadEnd::HubUnavailable ? selfTest_ : download_;
}

void ModelOffer::refresh() {
  const bool busy = fetching_ != nullptr;
  const bool urgent = !busy && (insisting_ || failure_);
  if (busy) {
    heading_->setText(tr("Downloading %1").arg(toQt(fetching_->title)));
  } else if (needed_ != nullptr) {
    describe(*needed_);
  }
  progress_->setVisible(busy);
  cancel_->setVisible(busy);
  download_->setVisible(!busy);
  for (QPushButton* button : {download_, selfTest_}) {
    theme::setRole(button, !busy && button == defaultButton() ? "primary" : "");
  }
  theme::setRole(this, urgent ? "urgent" : "banner");
  theme::setRole(detail_, urgent ? "" : "quiet");
  const int breath = urgent ? 24 : 10;
  layout()->setContentsMargins(16, breath, 14, breath);
  setVisible(busy || needed_ != nullptr);
  emit neededChanged(needed_ != nullptr);
}

void ModelOffer::describe(const CatalogueModel& model) {
  const QString title = toQt(model.title);
  download_->setText(failure_ ? tr("Try again") : tr("Download and run"));
  if (failure_ == DownloadEnd::HubUnavailable) {
    heading_->setText(tr("Hugging Face is not available. The self-test needs no download."));
    detail_->setText(failureMessage_);
  } else if (failure_) {
    heading_->setText(tr("%1 could not be downloaded").arg(title));
    detail_->setText(failureMessage_);
  } else {
    heading_->setText((insisting_ ? tr("One click first: download %1, or run the self-test")
                                  : tr("This graph needs the model %1"))
                          .arg(title));
    detail_->setText(tr("%1 from Hugging Face. Licence: %2. The self-test needs no download and "
                        "only draws simple shapes.")
                         .arg(toQt(formatBytes(model.bytes())), toQt(model.licence)));
  }
}

}  // namespace gesso::ui
