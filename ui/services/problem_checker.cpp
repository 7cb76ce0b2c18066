#include "ui/services/problem_checker.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/check/check.h"
#include "engine/graph/validate.h"

namespace gesso::ui {
namespace {

using Identity = std::tuple<NodeId, std::string, std::string>;

Identity identityOf(const Problem& problem) {
  return {problem.node, problem.input, problem.message};
}

}  // namespace

ProblemChecker::ProblemChecker(const Document& document, const ModelLibrary& library)
    : document_(document), library_(library) {
  // One command may make many changes, and they are checked together.
  afterEdits_.setSingleShot(true);
  connect(&afterEdits_, &QTimer::timeout, this, &ProblemChecker::revalidate);
  connect(&document, &Document::meaningChanged, this, [this] {
    ++revision_;
    afterEdits_.start(0);
  });
  connect(&document, &Document::wasReset, this, [this] {
    ofModels_.clear();
    ofRun_.clear();
  });
  connect(&document, &Document::nodeErased, this, &ProblemChecker::forget);
  connect(&document, &Document::inputChanged, this,
          [this](const InputRef& input) { forget(input.node); });
  connect(&library, &ModelLibrary::scanned, this, &ProblemChecker::checkModelsWhenIdle);
}

void ProblemChecker::setRunProblems(Problems problems) {
  ofRun_ = std::move(problems);
  publish();
}

void ProblemChecker::check(const std::function<void(const Problems&)>& done) {
  ++checksUnderWay_;
  background_.run(
      [graph = document_.graph(), &nodes = document_.catalogue(), folders = library_.folders(),
       downloads = library_.downloads()]() -> Problems {
        try {
          return checkGraph(graph, nodes, folders, downloads);
        } catch (const std::exception& error) {
          return {{.message = error.what()}};
        }
      },
      [this, done, revision = revision_](const Problems& found) {
        --checksUnderWay_;
        if (revision == revision_) {
          ofGraph_ = validate(document_.graph(), document_.catalogue());
          std::set<Identity> known;
          for (const Problem& problem : ofGraph_) known.insert(identityOf(problem));
          ofModels_ = found;
          std::erase_if(ofModels_, [&](const Problem& p) { return known.contains(identityOf(p)); });
          publish();
        }
        if (std::exchange(checkWanted_, false)) checkModelsWhenIdle();
        if (done) done(found);
      });
}

void ProblemChecker::revalidate() {
  ofGraph_ = validate(document_.graph(), document_.catalogue());
  publish();
  checkModelsWhenIdle();
}

void ProblemChecker::checkModelsWhenIdle() {
  if (checksUnderWay_ > 0) {
    checkWanted_ = true;
  } else {
    check();
  }
}

void ProblemChecker::forget(const NodeId& id) {
  for (Problems* problems : {&ofModels_, &ofRun_}) {
    std::erase_if(*problems, [&](const Problem& problem) { return problem.node == id; });
  }
}

void ProblemChecker::publish() {
  all_.clear();
  std::set<Identity> seen;
  for (const Problems* problems : {&ofModels_, &ofGraph_, &ofRun_}) {
    for (const Problem& problem : *problems) {
      if (seen.insert(identityOf(problem)).second) all_.push_back(problem);
    }
  }
  emit changed();
}

}  // namespace gesso::ui
