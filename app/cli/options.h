#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/library/model_folders.h"
#include "engine/protocol/messages.h"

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

struct Options {
  Command command = Command::Studio;
  std::vector<std::string> operands;  // Graphs, models or a node type.
  std::vector<Path> modelFolders;
  std::optional<std::string> inputFolder;
  std::optional<std::string> outputFolder;
  std::vector<std::string> assignments;
  std::optional<std::string> device;
  std::optional<int> threads;
  MemoryCaps caps;
  std::optional<std::string> traceFile;
  bool download = false;
  bool skipModels = false;
  BenchOptions bench;
  ConvertOptions convert;
  std::string help;

  Path inputPath() const;
  Path outputPath() const { return outputFolder.value_or("out"); }
};

// Throws an Error for bad usage.
Options parseOptions(int argc, char** argv);

// Known before parsing, so that a usage error can be JSON too.
bool asksForJson(int argc, char** argv);

}  // namespace gesso::cli
