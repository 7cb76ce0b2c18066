#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/problem.h"
#include "engine/jobs/protocol/forecast.h"
#include "engine/jobs/protocol/memory_use.h"
#include "engine/library/file_names.h"

// What a client and its worker say to each other.
namespace gesso {

// A node's state after a step. The client keeps the latest, and hands it to the next worker. The
// job's work folder has one too, for when the client is gone.
struct ResumePoint {
  JobId job = 0;
  NodeId node;
  std::string key;  // Of all that the state depends on, so that a stale one is never used.
  std::string state;
  // What the node has taken so far, to be reported with the rest.
  double seconds = 0;
  std::uint64_t peakBytes = 0;
  std::uint64_t activationBytes = 0;
};

// A picture that the client has already been sent.
struct Delivery {
  NodeId node;
  int index = 0;
  std::string path;
};

// 0: what is free now.
struct MemoryCaps {
  std::uint64_t vram = 0;
  std::uint64_t ram = 0;
  bool operator==(const MemoryCaps&) const = default;
};

inline constexpr std::size_t mostUpcoming = 8;

struct Job {
  JobId id = 0;  // The client assigns it.
  Graph graph;
  std::vector<std::string> modelFolders;  // ModelFolders::roots()
  std::string inputFolder;
  std::string outputFolder;
  // Where the worker keeps the job's states and a record of the files that it has saved. A job that
  // is given the same folder again goes on from there, and saves no file twice.
  std::string workFolder;
  std::vector<NodeId> targets;  // Run only what these need. Empty: the output nodes.
  bool wantsPixels = false;     // Send previews, and the pixels of results.
  bool planOnly = false;        // End after the Forecast.
  MemoryCaps caps;
  // A plan normally takes its caps as given, since they may be another machine's. With this set, it
  // gets the budgets that a run on this machine would.
  bool plansForThisMachine = false;
  std::string card;  // With `planOnly`: plan for this GPU of the table, whatever the machine has.
  // Small pictures may be encoded and written while the next job runs: see JobFinished::isSaving.
  bool savesLater = false;
  // JSON texts for saved files to carry, by their keys. A `workflow` is cut down as the graph is.
  std::map<std::string, std::string> extraTexts;
  // Where training keeps the folders of its runs, if not under `outputFolder`.
  std::string trainingFolder;
  bool recordsFiles = false;  // Wait for the models' hashes, for JobFinished::files.
  std::vector<PresumedModel> presumedModels;
  bool isCached = false;  // The client has all of its results from earlier jobs, so no node runs.

  // The queue and the client fill these in.
  std::vector<Graph> upcoming;  // The next in the queue, whose models are the last to be evicted.
  std::vector<ResumePoint> resumePoints;
  std::vector<Delivery> delivered;
  std::vector<std::string> pinnedModels;

  // From rank 0 to the others: the samplers to take part in, in order, in place of the targets.
  std::vector<NodeId> shared;
  std::vector<std::string> sharedPlaces;  // Of each of those calls.
  std::string sharedValues;               // JSON: numbers and texts that only rank 0 may compute.
  std::vector<FileRecord> sharedFiles;    // The stamps of those that rank 0 reads.
};

struct Cancel {
  JobId job = 0;
};

// Give back one model's weights, or with none named all weights and cached results.
struct Unload {
  std::string model;
};

// From rank 0 to the others: run your part of these passes. With none, the sampler has ended.
struct PassOrder {
  float sigma = 0;
  std::string kinds;  // A PassKind for each.
};

using Request = std::variant<Job, Cancel, Unload, PassOrder>;

// The worker has its device and takes jobs.
struct EngineReady {
  std::string device;      // "cpu", "cuda:0", "sim"
  std::string deviceName;  // The processor's or card's own name.
  std::string precision;   // "fp32", "fp16", "bf16"
  int threads = 0;
  std::string torchVersion;
  bool builtWithCuda = false;
  int ranks = 1;     // Devices that share each picture, of which this is the first.
  std::string note;  // Why a GPU that seems to be there, or bf16, is not used.
};

// The worker died, hung, lost its device or could not start. A job that it had starts again on a
// new worker, from its last step, or gets a JobFinished if it has failed there too often.
struct EngineStopped {
  std::string message;
  int rank = 0;  // The rank that failed, if there are several.
};

// The engine is still working, though it has nothing to report. One rank of several sends it in any
// case.
struct Heartbeat {
  std::uint64_t activity = 0;
  bool isWaiting = false;  // For a job, or for another rank.
};

struct JobStarted {
  JobId job = 0;
};

// Sent for each call of a node: one for each item of a list, in each iteration of a loop.
struct NodeStarted {
  JobId job = 0;
  NodeId node;
  std::string place;  // "iteration 3, item 2". Empty for a node that has one call.
};

// Sent when a node starts its steps (at 0, unless it resumes), then after each.
struct Progress {
  JobId job = 0;
  NodeId node;
  int step = 0;
  int steps = 0;
  double seconds = 0;         // Since the node started.
  double secondsPerStep = 0;  // The best estimate so far; 0 before the first step.
  std::vector<float> losses;  // In training: of the last steps up to this one, each sent once.
};

struct Picture {
  JobId job = 0;
  NodeId node;
  bool isPreview = false;  // A sampler's estimate so far; else an output's result.
  int index = 0;           // In its batch.
  int width = 0;
  int height = 0;
  std::string path;             // Where it was saved, if it was.
  bool wasSavedBefore = false;  // By an earlier run of the job, which may have told of it too.
  std::string rgb;              // Packed rows of 8-bit RGB, if the job wants pixels.
  std::string alpha;  // With those, a byte for each pixel of an unsaved result that has it.
};

// A file that is no picture, such as a latent or a model, has been saved.
struct OutputFile {
  JobId job = 0;
  NodeId node;
  std::string path;
};

// The job waits, with all that it has done, for room on a disk. It goes on by itself, with another
// JobStarted. Only a client that `waitsForRoom` sends it.
struct DiskFull {
  JobId job = 0;
  std::string message;
};

// A cached node has no NodeStarted.
struct NodeFinished {
  JobId job = 0;
  NodeId node;
  bool cached = false;
  double seconds = 0;
  double start = 0;  // Seconds into the job.
  std::uint64_t peakBytes = 0;
  std::uint64_t activationBytes = 0;
  std::uint64_t diskBytes = 0;  // Of weights read from their files.
  std::vector<Transfer> transfers;
  std::vector<Measure> measures;  // The measures that were really taken.
  double earlierSeconds = 0;  // Of `seconds`, before `start`: for the plan, or in a lost worker.
  bool isFirstCall = true;    // All the rest is of one call.
  bool isLastCall = true;     // As far as is known.
};

enum class JobStatus : std::uint8_t { Done, Failed, BadInput, DoesNotFit, Cancelled };

// Every job gets exactly one, as its last event but for a FilesSaved.
struct JobFinished {
  JobId job = 0;
  JobStatus status = JobStatus::Done;
  std::vector<Problem> problems;
  std::vector<std::string> outputs;
  double seconds = 0;
  std::uint64_t peakBytes = 0;  // On the compute device.
  // If it was refused: the need and the budget, for the kind of memory that is short.
  std::uint64_t neededBytes = 0;
  std::uint64_t budgetBytes = 0;
  bool isSaving = false;  // A FilesSaved follows.
  // If it failed for a full disk: the folder, and the room that it needs there.
  std::string fullFolder;
  std::uint64_t neededRoomBytes = 0;
  // All that it read, if it is done. Models and folders have only stamps, unless it `recordsFiles`.
  std::vector<FileRecord> files;
};

// The rest of a finished job's outputs.
struct FilesSaved {
  JobId job = 0;
  std::vector<std::string> outputs;
  std::vector<Problem> problems;
};

// What an output node such as PreviewAny shows.
struct TextShown {
  JobId job = 0;
  NodeId node;
  std::string text;
};

// All that a node such as TextGenerate has written so far. Each takes the place of the last.
struct TextWritten {
  JobId job = 0;
  NodeId node;
  std::string text;
};

using Event = std::variant<EngineReady, EngineStopped, MemoryUse, JobStarted, NodeStarted, Progress,
                           Picture, NodeFinished, JobFinished, ResumePoint, Heartbeat, Forecast,
                           FilesSaved, OutputFile, DiskFull, TextShown, TextWritten>;

}  // namespace gesso
