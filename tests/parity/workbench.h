#pragma once

#include <optional>

#include "engine/execution/executor.h"
#include "tests/parity/golden.h"

namespace gesso::test {

// A real backend that can be told to compute in fp32, to have little memory free, or to be broken.
class AdjustedBackend final : public Backend {
 public:
  explicit AdjustedBackend(Backend& real) : real_(real) {}

  bool fullPrecision = false;
  std::optional<std::uint64_t> pretendedBytes;  // All that the device has for us.
  std::optional<std::string> pretendedFault;

  Compute compute() const override {
    return fullPrecision ? Compute{real_.compute().device} : real_.compute();
  }
  std::string deviceName() const override { return real_.deviceName(); }
  void enterThread() override { real_.enterThread(); }
  DeviceMemory memory() const override { return pretendedBytes ? DeviceMemory{} : real_.memory(); }
  void resetPeak() override { real_.resetPeak(); }
  std::uint64_t freeBytes() const override { return pretendedBytes.value_or(real_.freeBytes()); }
  std::optional<std::string> lastingFault() override {
    return pretendedFault ? pretendedFault : real_.lastingFault();
  }
  void releaseCache() override { real_.releaseCache(); }

 private:
  Backend& real_;
};

// Every built-in node but SaveImage, which needs OpenImageIO, and the probes that Workbench adds.
NodeRegistry probedRegistry();

struct Outcome {
  JobFinished report;
  std::vector<Event> events;
  std::map<NodeId, Tensor> tensors;  // The first output of each probed node.

  // The graph's nodes that ran, in order.
  std::vector<NodeId> nodesRun() const;
};

// Runs graphs through a real Executor, and catches the tensors on their wires.
class Workbench {
 public:
  Workbench(Backend& backend, const Tokenizers& tokenizers, Path modelsFolder,
            NodeRegistry registry = probedRegistry());

  // Runs what the `probed` nodes need, and no output node of the graph's own. Throws unless
  // `status` is how the job ends.
  Outcome run(const Graph& graph, const std::vector<NodeId>& probed,
              JobStatus status = JobStatus::Done, const EventSink& listener = {},
              const std::stop_token& stop = {});

  // What the next run takes up from, as a client would hand it to a new worker.
  std::vector<ResumePoint> resumePoints;

  const Executor& executor() const { return executor_; }

 private:
  Path modelsFolder_;
  NodeRegistry registry_;
  Executor executor_;
};

NodeId firstNodeOfType(const Graph& graph, const std::string& type);

}  // namespace gesso::test
