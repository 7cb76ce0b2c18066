#pragma once

#include <QFrame>

#include "ui/services/download_forecaster.h"
#include "ui/services/model_library.h"

class QLabel;
class QProgressBar;
class QPushButton;

namespace gesso::ui {

class DownloadList;

// The banner for a graph whose models can be downloaded: learn what they take, fetch them, or run
// the self-test instead.
class ModelOffer : public QFrame {
  Q_OBJECT

 public:
  explicit ModelOffer(ModelLibrary& library, QWidget* parent = nullptr);

  // The downloads that the graph lacks, as ModelLibrary::findDownload names them.
  void setNeeded(const std::vector<std::string>& names);
  // Puts the choice in front of a user who has just tried to run.
  void insist(bool takeFocus);
  void startDownload();

  // What the hub says of models whose size or licence was not known.
  void learn(const std::vector<CatalogueModel>& models);
  void showForecast(const DownloadForecast& forecast);
  // For when the graph has changed.
  void forgetForecast();

 signals:
  void forecastWanted();
  void downloadBegun(const std::vector<gesso::CatalogueModel>& models);
  // All that the graph lacked is now here.
  void downloaded();
  void selfTestChosen();
  // While the graph lacks its models, the next step is here and not the Run button.
  void neededChanged(bool needed);

 protected:
  void keyPressEvent(QKeyEvent* event) override;

 private:
  using Models = std::vector<const CatalogueModel*>;

  void askForForecast();
  void cancelDownloads();
  void followDownload(const CatalogueModel* model);
  bool isInstalled(const CatalogueModel* model) const;
  // The download that the banner shows, whether it or the library's panel began it.
  const CatalogueModel* fetching() const;
  const CatalogueModel* failed() const;
  // The needed models, with all that is known of them, and then any that the forecast added.
  std::vector<CatalogueModel> listed() const;
  void showProgress();
  void refresh();
  void describe(const std::vector<CatalogueModel>& models);
  QPushButton* defaultButton() const;

  ModelLibrary& library_;
  Models needed_;
  Models asked_;  // Begun here, with the promise to run the graph.
  std::vector<CatalogueModel> learnt_;
  std::vector<CatalogueModel> foreseen_;  // All that the forecast found to be needed.
  bool insisting_ = false;
  QLabel* heading_;
  QLabel* detail_;
  DownloadList* list_;
  QLabel* forecast_;
  QProgressBar* progress_;
  QPushButton* download_;
  QPushButton* check_;
  QPushButton* selfTest_;
  QPushButton* cancel_;
};

}  // namespace gesso::ui
