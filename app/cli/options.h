#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/jobs/batch/batch_request.h"
#include "engine/jobs/client/client.h"
#include "engine/jobs/protocol/messages.h"
#include "engine/library/model_folders.h"

namespace gesso::cli {

enum class Command : std::uint8_t {
  Studio,
  Help,
  Version,
  Render,
  Plan,
  Check,
  Convert,
  Bundle,
  Nodes,
  ListModels,
  GetModels,
  InspectModel,
  Serve,
  Train,
  Bench,
  Doctor,
};

struct BenchOptions {
  std::string model = selfTestModelName;
  std::optional<int> size;
  int steps = 4;
  int runs = 3;
};

// Of `bundle` too.
struct ConvertOptions {
  std::string output;
  std::string format = "gesso";
  bool mayReplace = false;
};

struct BatchOptions {
  BatchRequest request;  // But for its graphs and assignments.
  bool isDryRun = false;
  Shard shard;
  bool usesSlurm = false;
  int tasks = 4;
  std::vector<std::string> sbatchArguments;
  bool wasAsked = false;  // By any of its options.
};

struct ServeOptions {
  std::optional<std::string> address;
  std::optional<int> port;
  std::vector<std::string> origins;
  bool sendsPreviews = false;
};

struct TrainOptions {
  bool isLora = true;  // Otherwise DreamBooth.
  std::string model;
  std::string data;
  std::optional<std::string> classData;
  std::optional<std::string> classPrompt;
  int classPictures = 50;
  std::optional<int> size;
  std::vector<std::string> assignments;  // What the other options set in the graph.
  bool plansOnly = false;
};

struct Options {
  Command command = Command::Studio;
  std::vector<std::string> operands;  // Graphs, models or a node type.
  std::vector<Path> modelFolders;
  std::optional<std::string> inputFolder;
  std::optional<std::string> outputFolder;
  std::vector<std::string> assignments;
  std::optional<std::string> device;
  std::optional<int> threads;
  std::optional<std::string> card;  // For `plan`.
  MemoryCaps caps;
  Tuning tuning;
  std::optional<std::string> traceFile;
  bool download = false;
  bool downloadsLinked = false;  // Then `download` is set too.
  bool plansFromHub = false;
  bool skipModels = false;
  BatchOptions batch;
  ServeOptions serve;
  TrainOptions train;
  BenchOptions bench;
  ConvertOptions convert;
  std::string help;

  // Several only in a batch.
  std::vector<std::string> devices() const;
  ClientOptions engine() const;
  bool isBatch() const;
  Path inputPath() const;
  Path outputPath() const { return outputFolder.value_or("out"); }
};

// Throws an Error for bad usage.
Options parseOptions(int argc, char** argv);

// Known before parsing, so that a usage error can be JSON too.
bool asksForJson(int argc, char** argv);

}  // namespace gesso::cli
