#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/problem.h"

// What a client and its worker say to each other.
namespace gesso {

using JobId = std::uint64_t;

// A node's state after a step. The client keeps the latest, and hands it to the next worker.
struct ResumePoint {
  JobId job = 0;
  NodeId node;
  std::string key;  // Of all that the state depends on, so that a stale one is never used.
  std::string state;
};

// A picture that an earlier worker already saved or showed.
struct Delivery {
  NodeId node;
  int index = 0;
  std::string path;
};

struct Job {
  JobId id = 0;  // The client assigns it.
  Graph graph;
  std::vector<std::string> modelFolders;  // ModelFolders::roots()
  std::string outputFolder;
  std::vector<NodeId> targets;  // Run only what these need. Empty: the output nodes.
  bool wantsPixels = false;     // Send previews, and the pixels of results.

  // The client fills these in as the job runs.
  std::vector<ResumePoint> resumePoints;
  std::vector<Delivery> delivered;
};

struct Cancel {
  JobId job = 0;
};

using Request = std::variant<Job, Cancel>;

// The worker has its device and takes jobs.
struct EngineReady {
  std::string device;      // "cpu", "cuda:0"
  std::string deviceName;  // The processor's or card's own name.
  std::string precision;   // "fp32", "fp16", "bf16"
  int threads = 0;
  std::string torchVersion;
  bool builtWithCuda = false;
  std::string note;  // Why a GPU that seems to be there is not used, if so.
};

// The worker died, hung, lost its device or could not start. A job that it had starts again on a
// new worker, from its last step, or gets a JobFinished if it has failed there too often.
struct EngineStopped {
  std::string message;
};

// The engine is still working, though it has nothing to report.
struct Heartbeat {
  std::uint64_t activity = 0;
};

// Measured, and sent whenever it changes. On the CPU the device is the host.
struct MemoryUse {
  std::uint64_t usedBytes = 0;    // By the worker, on the compute device.
  std::uint64_t weightBytes = 0;  // The part of it that is model weights.
  std::uint64_t totalBytes = 0;   // What the device has.
  std::uint64_t hostBytes = 0;    // The worker's resident size.
  bool operator==(const MemoryUse&) const = default;
};

struct JobStarted {
  JobId job = 0;
};

struct NodeStarted {
  JobId job = 0;
  NodeId node;
};

// Sent when a node starts its steps (at 0, unless it resumes), then after each.
struct Progress {
  JobId job = 0;
  NodeId node;
  int step = 0;
  int steps = 0;
  double seconds = 0;         // Since the node started.
  double secondsPerStep = 0;  // The best estimate so far; 0 before the first step.
};

struct Picture {
  JobId job = 0;
  NodeId node;
  bool isPreview = false;  // A sampler's estimate, at the latent's size; else an output's result.
  int index = 0;           // In its batch.
  int width = 0;
  int height = 0;
  std::string path;  // Where it was saved, if it was.
  std::string rgb;   // Packed rows of 8-bit RGB, if the job wants pixels.
};

// A cached node has no NodeStarted.
struct NodeFinished {
  JobId job = 0;
  NodeId node;
  bool cached = false;
  double seconds = 0;
};

enum class JobStatus : std::uint8_t { Done, Failed, BadInput, DoesNotFit, Cancelled };

// Every job gets exactly one, as its last event.
struct JobFinished {
  JobId job = 0;
  JobStatus status = JobStatus::Done;
  std::vector<Problem> problems;
  std::vector<std::string> outputs;
  double seconds = 0;
  std::uint64_t peakBytes = 0;  // On the compute device.
};

using Event = std::variant<EngineReady, EngineStopped, MemoryUse, JobStarted, NodeStarted, Progress,
                           Picture, NodeFinished, JobFinished, ResumePoint, Heartbeat>;

}  // namespace gesso
