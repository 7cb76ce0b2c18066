#pragma once

#include "app/cli/self_test.h"

namespace gesso::cli {

// Thrown by a check that has nothing to test on this device.
struct Skipped {
  std::string reason;
};

// A short form of tests/gpu, for `gesso doctor`. Each check gives its figure, or throws an Error.
class DeviceChecks {
 public:
  // `selfTest` is the engine's run so far, if it finished.
  DeviceChecks(Options options, EngineSession& engine, std::stop_token stop,
               const std::optional<Trial>& selfTest);

  std::string againstCpu();
  std::string fusedKernels();
  std::string capturedGraphs();
  std::string streaming();
  std::string tightBudget();
  // These two judge all the runs before them.
  std::string forecasts();
  std::string faults();

 private:
  Job nextJob(std::vector<NodeId> targets, std::uint64_t vram = 0) const;
  Trial run(Job job);
  Trial plan(Job job);
  const Trial& roomy();
  Trial inAnotherEngine(const Options& options);
  std::string compared(const Trial& one, const Trial& other, double leastInFp32);
  void refuseWarningsOf(std::string_view topic);

  Options options_;
  EngineSession& engine_;
  std::stop_token stop_;
  std::vector<Trial> runs_;
  std::optional<Trial> roomy_;
};

}  // namespace gesso::cli
