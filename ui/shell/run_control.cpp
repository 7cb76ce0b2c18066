#include "ui/shell/run_control.h"

#include "engine/graph/flatten.h"
#include "ui/document/qt_text.h"
#include "ui/editors/graph/selection_actions.h"
#include "ui/library/model_offer.h"
#include "ui/services/advice.h"
#include "ui/shell/run_bar.h"
#include "ui/widgets/notice_bar.h"

namespace gesso::ui {
namespace {

struct PreparedRun {
  std::vector<Problem> problems;
  QueuedJob job;  // Unless one is an error.
  std::set<NodeId> needed;
};

}  // namespace

RunControl::RunControl(Services& services, GraphTabs& tabs, RunBar& bar, NoticeBar& notice,
                       ModelOffer& offer)
    : services_(services), tabs_(tabs), bar_(bar), notice_(notice), offer_(offer) {
  connect(&bar, &RunBar::runClicked, this, [this] { run(); });
  connect(&bar, &RunBar::cancelClicked, this, &RunControl::cancel);
  connect(&offer, &ModelOffer::downloaded, this, [this] {
    if (awaitingDownload_ == &tabs_.current()) start({}, true);
  });
  connect(&offer, &ModelOffer::downloadBegun, this,
          [this] { awaitingDownload_ = &tabs_.current(); });
  connect(&offer, &ModelOffer::forecastWanted, this,
          [this] { downloadForecaster_.ask(tabs_.current().document().root()); });
  connect(&offer, &ModelOffer::downloadBegun, &downloadForecaster_, &DownloadForecaster::describe);
  connect(&downloadForecaster_, &DownloadForecaster::described, &offer, &ModelOffer::learn);
  connect(&downloadForecaster_, &DownloadForecaster::answered, &offer, &ModelOffer::showForecast);
  connect(&offer, &ModelOffer::neededChanged, &bar,
          [&bar](bool needed) { bar.setPrimary(!needed); });
  connect(&services.runner, &Runner::activityChanged, &bar, &RunBar::showActivity);
  connect(&services.queue, &QueueLink::changed, this,
          [this] { bar_.showJobs(services_.queue.activeJobs()); });
  connect(&tabs, &GraphTabs::added, this, &RunControl::adopt);
  connect(&tabs, &GraphTabs::switched, this, [this] {
    bar_.withdrawRefusal();
    services_.forecaster.setJob(std::nullopt);
    forgetDownloadForecast();
    followProblems();
    forecast();
  });
}

void RunControl::adopt(GraphTab* tab) {
  const auto ifInFront = [this, tab](void (RunControl::*follow)()) {
    return [this, tab, follow] {
      if (tab == &tabs_.current()) (this->*follow)();
    };
  };
  connect(&tab->checker(), &ProblemChecker::changed, this, ifInFront(&RunControl::followProblems));
  connect(&tab->checker(), &ProblemChecker::checked, this, ifInFront(&RunControl::forecast));
  connect(&tab->document(), &Document::meaningChanged, this,
          ifInFront(&RunControl::forgetDownloadForecast));
  connect(&tab->runs(), &NodeRuns::finished, this, [this, tab](const JobFinished& result) {
    if (result.status == JobStatus::Cancelled) return;
    tab->checker().setRunProblems(result.problems);
    pointAtErrors(*tab, result.problems);
  });
}

void RunControl::offerDownloads(const std::vector<std::string>& names) {
  if (std::ranges::any_of(names, isLinkedDownload))
    services_.models.offerLinkedModels(tabs_.current().document().root());
  offer_.setNeeded(names);
}

void RunControl::forgetDownloadForecast() {
  downloadForecaster_.cancel();
  offer_.forgetForecast();
}

void RunControl::followProblems() {
  const std::vector<Problem>& problems = tabs_.current().checker().problems();
  offerDownloads(downloadsWantedBy(problems));
  if (!hasErrors(problems)) bar_.withdrawRefusal();
}

void RunControl::forecast() {
  GraphTab& tab = tabs_.current();
  const std::uint64_t turn = ++forecasts_;
  if (!tab.checker().isSound()) return services_.forecaster.setJob(std::nullopt);
  tab.background().run(
      [root = tab.document().snapshot(), seeds = tab.seeds()] {
        Graph next = *root;
        seeds.advance(next);
        return next;
      },
      [this, turn](Graph next) {
        if (turn == forecasts_) services_.forecaster.setJob(services_.jobFor(std::move(next)));
      });
}

void RunControl::start(const std::vector<NodeId>& targets, bool followsDownload) {
  GraphTab& tab = tabs_.current();
  if (!tab.view().editors().apply()) return;
  notice_.hide();
  tab.checker().setRunProblems({});
  tab.seeds().advance(tab.document());
  // At once, so that two quick runs get two seeds. It is taken back if this one does not start.
  const SeedStepper before = tab.seeds();
  tab.seeds().noteUsed(tab.document(), targets);
  tab.background().run(
      [check = tab.checker().checkFor(targets), root = tab.document().snapshot(),
       &nodes = services_.catalogue, job = services_.jobFor({}, targets),
       name = tab.displayName()]() mutable {
        PreparedRun prepared{check()};
        if (hasErrors(prepared.problems)) return prepared;
        job.graph = *root;
        for (const auto& [id, node] : neededPart(job.graph, nodes, job.targets).nodes)
          prepared.needed.insert(id);
        prepared.job = QueueLink::entryFor(std::move(job), name);
        return prepared;
      },
      [this, &tab, before, followsDownload, epoch = epoch_](PreparedRun prepared) {
        if (epoch != epoch_ || hasErrors(prepared.problems)) {
          tab.seeds() = before;
          if (epoch == epoch_) refuse(tab, prepared.problems, followsDownload);
          return;
        }
        tab.runs().follow(services_.runner.submit(std::move(prepared.job)),
                          std::move(prepared.needed));
        emit submitted();
        if (tabs_.current().checker().isSound()) forecast();  // The next run may have other seeds.
      });
}

void RunControl::runSelection() {
  GraphTab& tab = tabs_.current();
  std::vector<NodeId> targets;
  for (const NodeId& id : affectedNodes(tab.view())) {
    const NodeSpec* spec = tab.document().spec(id);
    const bool isIdle =
        spec != nullptr && (spec->category == "notes" || spec->category == "utils/primitive");
    if (!isIdle && tab.document().node(id).mode != NodeMode::Muted)
      targets.push_back(tab.document().flatId(id));
  }
  if (targets.empty()) return tab.view().refuse(tr("Select a node that computes something first."));
  run(targets);
}

void RunControl::refuse(GraphTab& tab, const std::vector<Problem>& problems, bool followsDownload) {
  const std::vector<std::string> downloads = downloadsWantedBy(problems);
  if (downloads.empty() || &tab != &tabs_.current()) {
    pointAtErrors(tab, problems);
  } else {
    offerDownloads(downloads);
    awaitingDownload_ = &tab;
    // A text encoder that has just arrived may need a vocabulary, which the same click covers.
    const auto isVocabulary = [this](const std::string& name) {
      const CatalogueModel* model = services_.models.downloads().find(name);
      return model != nullptr && model->kind == tokenizersKind;
    };
    if (followsDownload && std::ranges::all_of(downloads, isVocabulary))
      return offer_.startDownload();
    // If the focus left a prompt, the next space that is typed would start the download.
    offer_.insist(!tab.view().editors().isOpen());
  }
  if (services_.queue.activeJobs() > 0) return;
  bar_.showRefusal(downloads.empty() ? tr("Not run: fix the marked problems")
                                     : tr("Not run: the model is missing"));
}

void RunControl::pointAtErrors(GraphTab& tab, const std::vector<Problem>& problems) {
  QStringList general;
  NodeId first;
  for (const Problem& problem : problems) {
    if (problem.severity != Severity::Error) continue;
    const NodeId holder =
        &tab == &tabs_.current() ? tab.document().holderOf(problem.node) : NodeId();
    if (first.empty()) first = holder;
    constexpr int mostMessages = 3;
    if (!holder.empty() || general.size() >= mostMessages) continue;
    const QString where = titleOf(tab.document(), problem.node);
    general << (where.isEmpty() ? where : where + ": ") +
                   toQt(advised(tab.document(), problem).message);
  }
  if (!general.isEmpty()) notice_.showError(general.join('\n'));
  if (!tab.view().editors().isOpen()) tab.view().reveal(first);
}

void RunControl::cancel() {
  ++epoch_;
  services_.runner.cancelCurrent();
}

void RunControl::cancelAll() {
  ++epoch_;
  services_.queue.cancelAll();
}

}  // namespace gesso::ui
