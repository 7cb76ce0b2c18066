#include "engine/client/client.h"

#include <csignal>

#include "engine/library/model_folders.h"
#include "tests/support/hello_graph.h"
#include "tests/support/suite.h"

namespace gesso::test {
namespace {

// A client on the real worker, whose events a test can wait for in order.
class Listening {
 public:
  explicit Listening(ClientOptions options = {.device = "cpu"})
      : client_(std::move(options), [this](const Event& event) {
          const std::scoped_lock lock(mutex_);
          events_.push_back(event);
          arrived_.notify_one();
        }) {}

  Client* operator->() { return &client_; }

  JobId submit(int steps) {
    Job job{.graph = helloGraph(),
            .modelFolders = {resourceFolder() / "models"},
            .outputFolder = out_.path()};
    job.graph.nodes["4"].inputs = {{"width", 64}, {"height", 64}};
    job.graph.nodes["5"].inputs["steps"] = steps;
    return client_.submit(std::move(job));
  }

  template <typename Wanted>
  Wanted next() {
    std::unique_lock lock(mutex_);
    while (arrived_.wait_for(lock, std::chrono::minutes(2), [this] { return !events_.empty(); })) {
      const Event event = std::move(events_.front());
      events_.pop_front();
      if (const auto* wanted = std::get_if<Wanted>(&event)) return *wanted;
    }
    throw runFailed("The event never came.");
  }

 private:
  ScratchFolder out_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Event> events_;
  Client client_;
};

constexpr int endless = 10'000;

}  // namespace

class ClientTest : public QObject {
  Q_OBJECT

 private slots:
  void cancelStopsOnlyItsOwnJob() {
    Listening client;
    const JobId running = client.submit(endless);
    const JobId waiting = client.submit(endless);
    const JobId last = client.submit(20);
    client.next<Progress>();
    for (const JobId job : {waiting, running}) {
      client->cancel(job);
      const auto finished = client.next<JobFinished>();
      QCOMPARE(finished.job, job);
      QVERIFY(finished.status == JobStatus::Cancelled && finished.outputs.empty());
    }
    QCOMPARE(client.next<JobStarted>().job, last);
    client->cancel(running);
    const auto finished = client.next<JobFinished>();
    QVERIFY(finished.status == JobStatus::Done && finished.peakBytes > 0);
    QVERIFY(std::filesystem::exists(finished.outputs.at(0)));
  }

  void aDeletedOutputIsSavedAgainWithoutSampling() {
    Listening client;
    client.submit(2);
    std::filesystem::remove(client.next<JobFinished>().outputs.at(0));
    client.submit(2);
    QCOMPARE(client.next<NodeStarted>().node, "7");
    QVERIFY(std::filesystem::exists(client.next<JobFinished>().outputs.at(0)));
  }

  void aCrashFailsOneJobOnItsNodeAndTheQueueGoesOn() {
    Listening client;
    client.submit(endless);
    client.submit(2);
    client.next<Progress>();
    ::kill(client->workerProcessId(), SIGSEGV);
    const auto crashed = client.next<JobFinished>();
    QVERIFY(crashed.status == JobStatus::Failed);
    QCOMPARE(crashed.problems.at(0).node, "5");
    VERIFY_CONTAINS(crashed.problems[0].message, "The engine crashed");
    QVERIFY(client.next<JobFinished>().status == JobStatus::Done);
  }

  void theWorkerEndsWithItsClient() {
    int worker = 0;
    {
      Listening client;
      client.submit(endless);
      client.next<Progress>();
      worker = client->workerProcessId();
      QCOMPARE(::kill(worker, 0), 0);
    }
    QCOMPARE(::kill(worker, 0), -1);
  }

  void aWorkerThatCannotStartFailsItsJobs() {
    Listening wrongDevice({.device = "tpu"});
    wrongDevice.submit(1);
    const auto refused = wrongDevice.next<JobFinished>();
    QVERIFY(refused.status == JobStatus::BadInput);
    VERIFY_CONTAINS(refused.problems.at(0).message, "There is no device \"tpu\"");

    for (const char* program : {"/nowhere/gesso-worker", "/bin/false", "/bin/echo"}) {
      Listening broken({.worker = program});
      broken.submit(1);
      QVERIFY2(broken.next<JobFinished>().status == JobStatus::Failed, program);
    }
  }
};

const Suite<ClientTest> suite;

}  // namespace gesso::test

#include "client_test.moc"
