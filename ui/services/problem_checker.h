#pragma once

#include <QObject>
#include <QTimer>
#include <functional>

#include "engine/graph/problem.h"
#include "ui/document/document.h"
#include "ui/services/background.h"
#include "ui/services/services.h"

namespace gesso::ui {

// Keeps a document's problems up to date: the graph's and its files', found on another thread, the
// forecast's, and the last run's until their node is edited. They name the nodes of a run.
class ProblemChecker : public QObject {
  Q_OBJECT

 public:
  using Problems = std::vector<Problem>;

  ProblemChecker(const Document& document, const Services& services);

  // Errors first.
  const Problems& problems() const { return all_; }
  // Shown on their nodes, and not listed.
  const Problems& notes() const { return notes_; }
  // Whether the graph, as it is now, is known to have no error of its own.
  bool isSound() const { return checkedRevision_ == revision_ && !hasErrors(ofGraph_); }
  void setRunProblems(Problems problems);
  void setForecastProblems(Problems problems);

  // A check of the graph as it is now, for a run up to `targets`, that any thread may make.
  std::function<Problems()> checkFor(std::vector<NodeId> targets) const;

 signals:
  void changed();
  // The graph as it is now has been checked.
  void checked();

 private:
  void refresh();
  void publish();
  bool isMended(const Problem& problem) const;

  const Document& document_;
  const Services& services_;
  Problems ofGraph_;
  Problems ofForecast_;
  Problems ofRun_;
  // The values that their remedies would change, as they were.
  std::map<std::pair<NodeId, std::string>, std::optional<Value>> blamed_;
  Problems all_;
  Problems notes_;
  std::uint64_t revision_ = 1;
  std::uint64_t checkedRevision_ = 0;
  bool isChecking_ = false;
  bool checkWanted_ = false;
  QTimer afterEdits_;
  Background background_;
};

}  // namespace gesso::ui
