#pragma once

#include "engine/core/locations.h"
#include "engine/formats/graph_file.h"
#include "tests/support/suite.h"
#include "ui/services/job_queue.h"

namespace gesso::test {

// A new user's GESSO_HOME, for as long as it lives.
class QueueHome : public ScratchFolder {
 public:
  QueueHome() { qputenv("GESSO_HOME", path().c_str()); }
  QueueHome(const QueueHome&) = delete;
  QueueHome& operator=(const QueueHome&) = delete;
  ~QueueHome() { qputenv("GESSO_HOME", before_); }

 private:
  QByteArray before_ = qgetenv("GESSO_HOME");
};

// The self-test graph, small, saving under the home.
inline Job smallJob(Value seed = 1, int steps = 2) {
  Job job{.graph = loadGraph(resourceFolder() / "workflows/hello.gesso.json"),
          .modelFolders = {resourceFolder() / "models"},
          .outputFolder = dataFolder() / "output"};
  job.graph.nodes["4"].inputs = {{"width", 64}, {"height", 64}};
  job.graph.nodes["5"].inputs["seed"] = std::move(seed);
  job.graph.nodes["5"].inputs["steps"] = steps;
  return job;
}

inline constexpr int stepsWithoutEnd = 10'000;

// A queue on a real worker, with all that it has said.
struct QueueRig {
  QueueRig() {
    QObject::connect(
        &queue, &ui::JobQueue::received, &queue,
        [this](ui::QueueId id, const Event& event) { events.emplace_back(id, event); });
    QObject::connect(&queue, &ui::JobQueue::failed, &queue,
                     [this](const QString& message) { failures << message; });
  }

  template <typename Wanted>
  std::vector<Wanted> all(ui::QueueId id) const {
    std::vector<Wanted> found;
    for (const auto& [owner, event] : events) {
      if (owner == id && std::holds_alternative<Wanted>(event))
        found.push_back(std::get<Wanted>(event));
    }
    return found;
  }

  bool hasEnded(ui::QueueId id) const { return !all<JobFinished>(id).empty(); }

  std::vector<std::pair<ui::QueueId, Event>> events;
  QStringList failures;
  ui::EngineLink engine{{.device = "cpu", .threads = 1}};
  ui::JobQueue queue{engine};
};

}  // namespace gesso::test

// Generous: it is only reached when a test fails.
#define WAIT_UNTIL(condition) QVERIFY(QTest::qWaitFor([&] { return bool(condition); }, 120'000))
