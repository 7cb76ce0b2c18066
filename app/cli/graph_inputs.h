#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "app/cli/options.h"
#include "engine/check/check.h"
#include "engine/graph/problem.h"
#include "engine/interop/importing/graph_import.h"

namespace gesso::cli {

class Report;

struct GraphInput {
  std::string source;
  Graph graph;
  std::vector<Problem> problems;
  bool wasRead = false;
  bool wasOpenedWhole = false;           // And every --set applied.
  std::optional<ImportReport> findings;  // If its import is worth reporting.
  // All of the above holds only if these are confirmed. Otherwise it is made again from `unlinked`.
  std::vector<PresumedModel> presumedModels;
  std::optional<ImportedGraph> unlinked;
};

// Opens each graph that the command names, applies --set, and relinks.
std::vector<GraphInput> openedGraphs(const Options& options, const Surroundings& surroundings);

// The same, and finds every problem. With no `folders`, it does not look for models or images.
std::vector<GraphInput> checkedGraphs(const Options& options, const NodeCatalogue& nodes,
                                      const ModelFolders* folders,
                                      const std::stop_token& stop = {});

// Hashes those that no run has hashed, and says so if one is not the recorded file.
bool areConfirmed(const std::vector<PresumedModel>& models, const Surroundings& surroundings);
// If a presumed model is not the recorded file, relinks and checks `input` again, and gives true.
bool relinkIfPresumedWrongly(GraphInput& input, Surroundings surroundings);

// Any error makes the report's status bad input.
void reportProblems(const GraphInput& input, Report& report);

// The problems and the status with which its job ended. Throws Cancelled if that was the status.
void reportOutcome(const GraphInput& input, const JobFinished& result, Report& report);

}  // namespace gesso::cli
