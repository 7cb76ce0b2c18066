#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/core/files.h"
#include "engine/protocol/messages.h"

namespace gesso {

class WorkerProcess;

struct ClientOptions {
  std::string device = "auto";
  int threads = 0;  // 0: one for each core.
  Path worker;      // Empty: gesso-worker beside this program.
};

// Starts a worker, feeds it jobs in order, and replaces it if it dies. No call waits on the worker,
// and any thread may make them.
class Client {
 public:
  // Called on the client's own thread, one event at a time. It may call submit and cancel.
  using Listener = std::function<void(const Event&)>;

  Client(ClientOptions options, Listener listener);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  // Ends the worker at once. Unfinished jobs get no further event.
  ~Client();

  JobId submit(Job job);
  // Does nothing to a job that has finished.
  void cancel(JobId job);

  // 0 while there is no worker.
  int workerProcessId() const;

 private:
  struct Running {
    JobId id = 0;
    NodeId node;
  };
  struct WorkerEnded {};
  using Step = std::variant<Job, Cancel, Event, WorkerEnded>;

  void post(Step step);
  void supervise();
  void handle(Job& job);
  void handle(const Cancel& cancel);
  void handle(const Event& event);
  void handle(WorkerEnded ended);
  void startWorker();
  void dispatch();
  void reportStop(const std::string& message, JobStatus statusOfWaiting);

  ClientOptions options_;
  Listener listener_;

  mutable std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Step> steps_;
  JobId lastId_ = 0;
  bool closing_ = false;
  std::unique_ptr<WorkerProcess> worker_;  // Only the supervisor changes it.

  // The supervisor's own.
  std::deque<Job> waiting_;
  std::optional<Running> running_;
  std::optional<std::string> refusal_;  // The worker's own reason for not starting.
  bool ready_ = false;
  std::thread reader_;

  std::thread supervisor_;
};

}  // namespace gesso
