#include "ui/services/problem_checker.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/check/check.h"
#include "ui/services/advice.h"

namespace gesso::ui {

ProblemChecker::ProblemChecker(const Document& document, const Services& services)
    : document_(document), services_(services) {
  // One command may make many changes, and they are checked together.
  afterEdits_.setSingleShot(true);
  connect(&afterEdits_, &QTimer::timeout, this, &ProblemChecker::refresh);
  connect(&document, &Document::meaningChanged, this, [this] {
    ++revision_;
    afterEdits_.start(0);
  });
  connect(&document, &Document::patched, this, [this](const Patch& patch) {
    const auto isTouched = [&](const NodeId& id) {
      return patch.nodes.contains(document_.holderOf(id));
    };
    std::erase_if(ofRun_, [&](const Problem& problem) {
      return isTouched(problem.node) || (problem.node.empty() && !patch.nodes.empty()) ||
             std::ranges::any_of(problem.remedy.settings, [&](const Setting& setting) {
               return isTouched(setting.input.node);
             });
    });
  });
  connect(&services.models, &ModelLibrary::scanned, this, &ProblemChecker::refresh);
  connect(&services.images, &InputImages::scanned, this, &ProblemChecker::refresh);
  afterEdits_.start(0);
}

void ProblemChecker::setRunProblems(Problems problems) {
  // The engine checks the graph too, and what it repeats must go when its cause does.
  std::erase_if(problems, [&](const Problem& problem) {
    return problem.severity == Severity::Warning &&
           std::ranges::find(ofGraph_, problem) != ofGraph_.end();
  });
  if (problems == ofRun_) return;
  ofRun_ = std::move(problems);
  publish();
}

void ProblemChecker::setForecastProblems(Problems problems) {
  if (problems == ofForecast_) return;
  ofForecast_ = std::move(problems);
  publish();
}

void ProblemChecker::check(const std::vector<NodeId>& targets,
                           const std::function<void(const Problems&)>& done) {
  background_.run(
      [graph = document_.root(), targets, &nodes = services_.catalogue,
       folders = services_.models.folders(), downloads = services_.models.downloads(),
       images = services_.images.folder()]() -> Problems {
        try {
          return checkGraph(graph, nodes, folders, downloads, targets, images);
        } catch (const std::exception& error) {
          return {{.message = error.what()}};
        }
      },
      done);
}

void ProblemChecker::refresh() {
  checkWanted_ = std::exchange(isChecking_, true);
  if (checkWanted_) return;
  check({}, [this, revision = revision_](const Problems& found) {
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
  std::set<std::tuple<NodeId, std::string, std::string>> seen;
  for (const Problems* problems : {&ofRun_, &ofGraph_, &ofForecast_}) {
    for (const Problem& problem : *problems) {
      const bool isStale =
          !problem.node.empty() && findFlat(document_.root(), problem.node).node == nullptr;
      if (!isStale && seen.emplace(problem.node, problem.input, problem.message).second)
        all.push_back(advised(document_, problem));
    }
  }
  std::ranges::stable_sort(all, {}, &Problem::severity);
  if (all == all_) return;
  all_ = std::move(all);
  emit changed();
}

}  // namespace gesso::ui
