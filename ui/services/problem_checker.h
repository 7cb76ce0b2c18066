#pragma once

#include <QObject>
#include <QTimer>
#include <functional>

#include "engine/graph/problem.h"
#include "ui/document/document.h"
#include "ui/services/background.h"
#include "ui/services/model_library.h"

namespace gesso::ui {

// Keeps the document's problems up to date: the graph's own at once, its models' from another
// thread, and the last run's until their node is edited.
class ProblemChecker : public QObject {
  Q_OBJECT

 public:
  using Problems = std::vector<Problem>;

  ProblemChecker(const Document& document, const ModelLibrary& library);

  const Problems& problems() const { return all_; }
  void setRunProblems(Problems problems);

  // Checks the graph as it is now, models included. `done` gets that graph's problems.
  void check(const std::function<void(const Problems&)>& done = {});

 signals:
  void changed();

 private:
  void revalidate();
  void checkModelsWhenIdle();
  void forget(const NodeId& id);
  void publish();

  const Document& document_;
  const ModelLibrary& library_;
  Problems ofGraph_;
  Problems ofModels_;
  Problems ofRun_;
  Problems all_;
  std::uint64_t revision_ = 0;
  int checksUnderWay_ = 0;
  bool checkWanted_ = false;
  QTimer afterEdits_;
  Background background_;
};

}  // namespace gesso::ui
