#include "ui/services/problem_checker.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/check/check.h"
#include "ui/document/value_holder.h"
#include "ui/services/advice.h"

namespace gesso::ui {
namespace {

using Identity = std::tuple<NodeId, std::string, std::string>;

Identity identityOf(const Problem& problem) {
  return {problem.node, problem.input, problem.message};
}

std::optional<Value> valueOf(const Graph& root, const InputRef& flatInput) {
  const auto holder = holderOfValue(root, flatInput);
  return holder ? valueAt(root, *holder) : std::nullopt;
}

}  // namespace

ProblemChecker::ProblemChecker(const Document& document, const Services& services)
    : document_(document), services_(services) {
  // One command may make many changes, and they are checked together.
  afterEdits_.setSingleShot(true);
  connect(&afterEdits_, &QTimer::timeout, this, &ProblemChecker::refresh);
  connect(&document, &Document::meaningChanged, this, [this] {
    ++revision_;
    std::erase_if(ofRun_, [&](const Problem& problem) { return isMended(problem); });
    afterEdits_.start(0);
  });
  connect(&document, &Document::patched, this, [this](const Patch& patch) {
    std::erase_if(ofRun_, [&](const Problem& problem) {
      return problem.node.empty() ? !patch.nodes.empty()
                                  : patch.nodes.contains(document_.holderOf(problem.node));
    });
  });
  connect(&services.models, &ModelLibrary::scanned, this, &ProblemChecker::refresh);
  connect(&services.images, &InputImages::scanned, this, &ProblemChecker::refresh);
  afterEdits_.start(0);
}

void ProblemChecker::setRunProblems(Problems problems) {
  // The engine checks the graph too, and what it repeats must go when its cause does.
  std::set<Identity> known;
  for (const Problem& problem : ofGraph_) known.insert(identityOf(problem));
  std::erase_if(problems, [&](const Problem& problem) {
    return problem.severity != Severity::Error && known.contains(identityOf(problem));
  });
  if (problems == ofRun_) return;
  ofRun_ = std::move(problems);
  blamed_.clear();
  for (const Problem& problem : ofRun_) {
    for (const Setting& setting : problem.remedy.settings)
      blamed_[{setting.input.node, setting.input.input}] = valueOf(document_.root(), setting.input);
  }
  publish();
}

bool ProblemChecker::isMended(const Problem& problem) const {
  return std::ranges::any_of(problem.remedy.settings, [&](const Setting& setting) {
    return valueOf(document_.root(), setting.input) !=
           blamed_.at({setting.input.node, setting.input.input});
  });
}

void ProblemChecker::setForecastProblems(Problems problems) {
  if (problems == ofForecast_) return;
  ofForecast_ = std::move(problems);
  publish();
}

std::function<ProblemChecker::Problems()> ProblemChecker::checkFor(
    std::vector<NodeId> targets) const {
  return [graph = document_.snapshot(), targets = std::move(targets), &nodes = services_.catalogue,
          folders = services_.models.folders(), downloads = services_.models.downloads(),
          images = services_.images.folder()]() -> Problems {
    try {
      return checkGraph(*graph, nodes, folders, downloads, targets, images);
    } catch (const std::exception& error) {
      return {{.message = error.what()}};
    }
  };
}

void ProblemChecker::refresh() {
  checkWanted_ = std::exchange(isChecking_, true);
  if (checkWanted_) return;
  background_.run(checkFor({}), [this, revision = revision_](const Problems& found) {
    isChecking_ = false;
    if (revision == revision_) {
      checkedRevision_ = revision;
      ofGraph_ = found;
      publish();
      emit checked();
    }
    if (checkWanted_) refresh();
  });
}

void ProblemChecker::publish() {
  Problems all;
  Problems notes;
  std::set<Identity> seen;
  for (const Problems* problems : {&ofRun_, &ofGraph_, &ofForecast_}) {
    for (const Problem& problem : *problems) {
      const bool isStale =
          !problem.node.empty() && findFlat(document_.root(), problem.node).node == nullptr;
      if (!isStale && seen.insert(identityOf(problem)).second)
        (problem.severity == Severity::Note ? notes : all).push_back(advised(document_, problem));
    }
  }
  std::ranges::stable_sort(all, {}, &Problem::severity);
  if (all == all_ && notes == notes_) return;
  all_ = std::move(all);
  notes_ = std::move(notes);
  emit changed();
}

}  // namespace gesso::ui
