#pragma once

#include <stop_token>

#include "app/cli/options.h"

// Each command writes its result to the report, and may throw Error or Cancelled.
namespace gesso::cli {

class EngineSession;
class Report;
struct GraphInput;

// Replaces this process with the studio.
[[noreturn]] void openStudio(const Options& options);
// Replaces this process with the server, unless the report has failed.
void serve(const Options& options, Report& report);

void render(const Options& options, Report& report, const std::stop_token& stop);
void renderBatch(const Options& options, Report& report, const std::stop_token& stop);
void plan(const Options& options, Report& report, const std::stop_token& stop);
void train(const Options& options, Report& report, const std::stop_token& stop);
void check(const Options& options, Report& report);
void convert(const Options& options, Report& report);
void bundle(const Options& options, Report& report);
void describeNodes(const Options& options, Report& report);
void listModels(const Options& options, Report& report);
void getModels(const Options& options, Report& report, const std::stop_token& stop);
void describeModel(const Options& options, Report& report);
void bench(const Options& options, Report& report, const std::stop_token& stop);
void doctor(const Options& options, Report& report, const std::stop_token& stop);

// What `render` and `plan` do once their graphs are checked.
void runGraphs(const std::vector<GraphInput>& inputs, const ModelFolders& folders,
               const Options& options, EngineSession& engine, Report& report,
               const std::stop_token& stop);
void planGraph(const GraphInput& input, const ModelFolders& folders, const Options& options,
               EngineSession& engine, Report& report);

}  // namespace gesso::cli
