#include "ui/library/model_offer.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <algorithm>
#include <ranges>

#include "ui/document/qt_text.h"
#include "ui/library/download_list.h"
#include "ui/queue/job_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

constexpr int progressSteps = 1000;

// 0 unless every size is known.
std::uint64_t totalBytesOf(const std::vector<CatalogueModel>& models) {
  std::uint64_t total = 0;
  for (const CatalogueModel& model : models) {
    if (model.bytes() == 0) return 0;
    total += model.bytes();
  }
  return total;
}

bool isSameDownload(const CatalogueModel& a, const CatalogueModel& b) {
  return a.name == b.name && a.repository == b.repository && a.revision == b.revision &&
         std::ranges::equal(a.files, b.files, {}, &CatalogueFile::source, &CatalogueFile::source);
}

}  // namespace

ModelOffer::ModelOffer(ModelLibrary& library, QWidget* parent)
    : QFrame(parent),
      library_(library),
      heading_(theme::plainLabel(this, "heading")),
      detail_(theme::plainLabel(this, "quiet")),
      list_(new DownloadList(this)),
      forecast_(theme::plainLabel(this, "")),
      progress_(new QProgressBar(this)),
      download_(new QPushButton(this)),
      check_(new QPushButton(tr("Check size and speed"), this)),
      selfTest_(new QPushButton(tr("Run the self-test"), this)),
      cancel_(new QPushButton(tr("Cancel download"), this)) {
  download_->setObjectName("download");
  check_->setObjectName("checkDownload");
  selfTest_->setObjectName("selfTest");
  cancel_->setObjectName("cancelDownload");
  check_->setToolTip(tr("Reads the files' headers on Hugging Face, and plans a run from them."));
  selfTest_->setToolTip(tr("A tiny built-in model that draws shapes, to check that Gesso works."));
  progress_->setAccessibleName(tr("Download progress"));
  progress_->setRange(0, progressSteps);
  progress_->setTextVisible(false);
  progress_->setFixedHeight(5);
  for (QLabel* label : {heading_, detail_, forecast_}) {
    label->setWordWrap(true);
    label->setMinimumWidth(1);
  }
  auto* words = new QVBoxLayout;
  words->setSpacing(4);
  words->addWidget(heading_);
  words->addWidget(detail_);
  words->addWidget(progress_);
  auto* top = new QHBoxLayout;
  top->setSpacing(8);
  top->addLayout(words, 1);
  top->addSpacing(12);
  for (QPushButton* button : {download_, check_, selfTest_, cancel_}) top->addWidget(button);
  auto* layout = new QVBoxLayout(this);
  layout->setSpacing(6);
  layout->addLayout(top);
  layout->addWidget(list_);
  layout->addWidget(forecast_);

  connect(download_, &QPushButton::clicked, this, &ModelOffer::startDownload);
  connect(check_, &QPushButton::clicked, this, &ModelOffer::askForForecast);
  connect(selfTest_, &QPushButton::clicked, this, &ModelOffer::selfTestChosen);
  connect(cancel_, &QPushButton::clicked, this, &ModelOffer::cancelDownloads);
  connect(&library_, &ModelLibrary::downloadProgressed, this, &ModelOffer::showProgress);
  connect(&library_, &ModelLibrary::downloadChanged, this, &ModelOffer::followDownload);
  // A scan finds what an earlier download left.
  connect(&library_, &ModelLibrary::scanned, this, &ModelOffer::refresh);
  hide();
}

void ModelOffer::setNeeded(const std::vector<std::string>& names) {
  Models models;
  for (const std::string& name : names) {
    if (const CatalogueModel* model = library_.findDownload(name)) models.push_back(model);
  }
  if (std::exchange(needed_, models) != models) insisting_ = false;
  refresh();
}

void ModelOffer::insist(bool takeFocus) {
  insisting_ = true;
  // Downloads that the library's panel began now have a graph waiting for them.
  const auto isComing = [this](const CatalogueModel* model) {
    return library_.downloadState(*model).isActive();
  };
  if (asked_.empty() && std::ranges::all_of(needed_, isComing)) asked_ = needed_;
  refresh();
  if (takeFocus && fetching() == nullptr) defaultButton()->setFocus();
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
  if (needed_.empty() || fetching() != nullptr) return;
  // Hiding the focused button would hand the focus, and a second Enter, to its neighbour.
  setFocus();
  if (!check_->isEnabled()) forgetForecast();
  asked_ = needed_;
  for (const CatalogueModel* model : Models(asked_)) {
    if (!isInstalled(model)) library_.download(*model);
  }
  emit downloadBegun(listed());
}

void ModelOffer::cancelDownloads() {
  // The last first, so that none of them is started in the place of the one before.
  const Models models = asked_.empty() ? needed_ : asked_;
  for (const CatalogueModel* model : std::views::reverse(models)) library_.cancelDownload(*model);
}

void ModelOffer::learn(const std::vector<CatalogueModel>& models) {
  for (const CatalogueModel& model : models) {
    std::erase_if(learnt_, [&](const CatalogueModel& old) { return old.name == model.name; });
    learnt_.push_back(model);
  }
  refresh();
}

void ModelOffer::askForForecast() {
  setFocus();
  check_->setEnabled(false);
  forecast_->setText(tr("Reading the files' headers and planning a run…"));
  refresh();
  emit forecastWanted();
}

void ModelOffer::showForecast(const DownloadForecast& forecast) {
  foreseen_ = forecast.models;
  check_->setEnabled(true);
  QStringList sentences;
  if (const std::uint64_t bytes = totalBytesOf(forecast.models); bytes > 0)
    sentences << tr("%1 to download.").arg(toQt(formatBytes(bytes)));
  if (const std::optional<Forecast>& run = forecast.run) {
    sentences << (run->isBound()
                      ? tr("On this machine a run takes up to %1, in at most %2 of its %3.")
                      : tr("On this machine a run takes about %1, in %2 of its %3."))
                     .arg(roughDuration(run->seconds), toQt(formatBytes(run->peakBytes)),
                          run->peakBytes == run->hostPeakBytes ? tr("memory") : tr("GPU memory"));
  } else if (!forecast.fault.empty()) {
    sentences << (forecast.models.empty()
                      ? toQt(forecast.fault)
                      : tr("It would not run yet: %1").arg(toQt(forecast.fault)));
  }
  forecast_->setText(sentences.join(' '));
  learn(forecast.models);
}

void ModelOffer::forgetForecast() {
  foreseen_.clear();
  check_->setEnabled(true);
  forecast_->clear();
  refresh();
}

void ModelOffer::followDownload(const CatalogueModel* model) {
  const bool wasAsked = std::ranges::count(asked_, model) > 0;
  const bool isNeeded = std::ranges::count(needed_, model) > 0;
  if (!wasAsked && !isNeeded) return;
  const DownloadState& state = library_.downloadState(*model);
  insisting_ = false;
  if (wasAsked && state.failure) {
    // The rest would be of no use without it.
    needed_ = asked_;
    cancelDownloads();
  }
  if (wasAsked && state.phase == DownloadState::Phase::Offered) asked_.clear();
  const auto isHere = [this](const CatalogueModel* each) { return isInstalled(each); };
  // A check may have added a vocabulary to the needs meanwhile.
  const bool isComplete = wasAsked && isInstalled(model) && std::ranges::all_of(asked_, isHere);
  if (isComplete) asked_.clear();
  if (std::ranges::all_of(needed_, isHere)) needed_.clear();
  if (isComplete && isNeeded) emit downloaded();
  refresh();
  if (failed() != nullptr && hasFocus()) defaultButton()->setFocus();
}

bool ModelOffer::isInstalled(const CatalogueModel* model) const {
  return library_.downloadState(*model).phase == DownloadState::Phase::Installed;
}

const CatalogueModel* ModelOffer::fetching() const {
  const Models& models = asked_.empty() ? needed_ : asked_;
  const auto found = std::ranges::find_if(models, [this](const CatalogueModel* model) {
    return library_.downloadState(*model).isActive();
  });
  return found == models.end() ? nullptr : *found;
}

const CatalogueModel* ModelOffer::failed() const {
  const auto found = std::ranges::find_if(needed_, [this](const CatalogueModel* model) {
    return library_.downloadState(*model).failure.has_value();
  });
  return found == needed_.end() ? nullptr : *found;
}

std::vector<CatalogueModel> ModelOffer::listed() const {
  std::vector<CatalogueModel> models;
  for (const CatalogueModel* model : asked_.empty() ? needed_ : asked_) {
    const auto known = std::ranges::find_if(
        learnt_, [model](const CatalogueModel& each) { return isSameDownload(each, *model); });
    models.push_back(known == learnt_.end() ? *model : *known);
  }
  for (const CatalogueModel& model : foreseen_) {
    const CatalogueModel* offer = library_.findDownload(model.name);
    if (std::ranges::count(models, model.name, &CatalogueModel::name) == 0 && offer != nullptr &&
        !isInstalled(offer))
      models.push_back(model);
  }
  return models;
}

void ModelOffer::showProgress() {
  const CatalogueModel* model = fetching();
  if (model == nullptr) return;
  const DownloadState& state = library_.downloadState(*model);
  progress_->setValue(static_cast<int>(state.share() * progressSteps));
  const bool willRun = !asked_.empty() && std::ranges::count(needed_, model) > 0;
  detail_->setText(willRun ? tr("%1. The graph runs when all is here.").arg(state.progressText())
                           : state.progressText());
}

QPushButton* ModelOffer::defaultButton() const {
  const CatalogueModel* model = failed();
  return model != nullptr && library_.downloadState(*model).failure == DownloadEnd::HubUnavailable
             ? selfTest_
             : download_;
}

void ModelOffer::refresh() {
  const CatalogueModel* coming = fetching();
  const bool busy = coming != nullptr;
  const bool urgent = !busy && (insisting_ || failed() != nullptr);
  const std::vector<CatalogueModel> models = listed();
  if (busy) {
    const auto place =
        std::ranges::find(models, coming->name, &CatalogueModel::name) - models.begin();
    heading_->setText(models.size() == 1 ? tr("Downloading %1").arg(toQt(coming->title))
                                         : tr("Downloading %1 of %2: %3")
                                               .arg(place + 1)
                                               .arg(models.size())
                                               .arg(toQt(coming->title)));
    showProgress();
  } else if (!needed_.empty()) {
    describe(models);
  }
  list_->showModels(models);
  list_->setVisible(models.size() > 1 || (!models.empty() && isLinkedDownload(models[0].name)));
  forecast_->setVisible(!forecast_->text().isEmpty());
  progress_->setVisible(busy);
  cancel_->setVisible(busy);
  download_->setVisible(!busy);
  check_->setVisible(!busy);
  for (QPushButton* button : {download_, selfTest_}) {
    theme::setRole(button, !busy && button == defaultButton() ? "primary" : "");
  }
  theme::setRole(this, urgent ? "urgent" : "banner");
  theme::setRole(detail_, urgent ? "" : "quiet");
  const int breath = urgent ? 24 : 10;
  layout()->setContentsMargins(16, breath, 14, breath);
  setVisible(busy || !needed_.empty());
  emit neededChanged(!needed_.empty());
}

void ModelOffer::describe(const std::vector<CatalogueModel>& models) {
  const auto begun = std::ranges::find_if(needed_, [this](const CatalogueModel* model) {
    const DownloadState& state = library_.downloadState(*model);
    return state.phase == DownloadState::Phase::Offered && state.progress.doneBytes > 0;
  });
  if (const CatalogueModel* model = failed()) {
    const DownloadState& state = library_.downloadState(*model);
    download_->setText(tr("Try again"));
    heading_->setText(state.failure == DownloadEnd::HubUnavailable
                          ? tr("Hugging Face is not available. The self-test needs no download.")
                          : tr("%1 could not be downloaded").arg(toQt(model->title)));
    detail_->setText(state.failureMessage);
    return;
  }
  download_->setText(begun != needed_.end() ? tr("Resume and run") : tr("Download and run"));
  const bool isOne = models.size() == 1;
  const QString what = isOne ? toQt(models[0].title) : tr("%1 files").arg(models.size());
  heading_->setText((insisting_ ? tr("One click first: download %1, or run the self-test")
                     : isOne    ? tr("This graph needs the model %1")
                                : tr("This graph needs %1"))
                        .arg(what));
  const std::uint64_t bytes = totalBytesOf(models);
  QStringList sentences{bytes > 0 ? tr("%1 from Hugging Face.").arg(toQt(formatBytes(bytes)))
                                  : tr("From Hugging Face.")};
  if (begun != needed_.end())
    sentences << tr("Stopped at %1.").arg(library_.downloadState(**begun).progressText());
  if (isOne && !models[0].licence.empty())
    sentences << tr("Licence: %1.").arg(toQt(models[0].licence));
  const auto linked = std::ranges::count_if(models, isLinkedDownload, &CatalogueModel::name);
  if (linked > 0) {
    sentences << (linked == std::ssize(models)
                      ? tr("The graph's author chose the source.")
                      : tr("The graph's author chose the source of %1 of them.").arg(linked));
  }
  detail_->setText(sentences.join(' '));
}

}  // namespace gesso::ui
