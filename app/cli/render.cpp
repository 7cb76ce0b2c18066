#include <algorithm>
#include <set>

#include "app/cli/commands.h"
#include "app/cli/engine_session.h"
#include "app/cli/fetch_model.h"
#include "app/cli/folders.h"
#include "app/cli/graph_inputs.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/formats/node_catalogue_file.h"

namespace gesso::cli {
namespace {

bool awaitsDownload(const Problem& problem) {
  return problem.severity == Severity::Error && !problem.download.empty();
}

// Gigabytes are fetched only for graphs that have nothing else wrong with them.
void downloadMissing(std::vector<GraphInput>& inputs, const ModelFolders& folders,
                     const std::function<std::vector<GraphInput>()>& checkAgain,
                     const std::stop_token& stop) {
  std::set<std::string> names;
  bool otherErrors = false;
  for (GraphInput& input : inputs) {
    for (const Problem& problem : input.problems) {
      if (awaitsDownload(problem)) names.insert(problem.download);
    }
    std::erase_if(input.problems, awaitsDownload);
    otherErrors = otherErrors || hasErrors(input.problems);
  }
  if (otherErrors || names.empty()) return;
  const ModelCatalogue catalogue = ModelCatalogue::builtin();
  for (const std::string& name : names)
    fetchModel(*catalogue.find(name), folders.firstRoot(), stop);
  inputs = checkAgain();
}

bool savesFiles(const Graph& graph, const NodeCatalogue& nodes) {
  return std::ranges::any_of(graph.nodes, [&](const auto& entry) {
    const NodeSpec* spec = nodes.find(entry.second.type);
    return spec != nullptr && std::ranges::any_of(spec->inputs, &InputSpec::outputName);
  });
}

void reportFaults(const std::vector<GraphInput>& inputs, const NodeCatalogue& nodes,
                  const Options& options, Report& report) {
  bool saves = false;
  bool downloadable = false;
  for (const GraphInput& input : inputs) {
    reportProblems(input, report);
    saves = saves || savesFiles(input.graph, nodes);
    downloadable = downloadable || std::ranges::any_of(input.problems, awaitsDownload);
  }
  if (const auto cause = whyUnwritable(options.outputPath()); cause && saves) {
    report.add(
        {.message = formatted("Cannot save pictures in {}: {}. Choose another folder with --out.",
                              options.outputPath().string(), *cause)});
    report.fail(JobStatus::BadInput);
  }
  if (downloadable && !options.download)
    say("Add --download to fetch the missing models and go on.");
}

void runAll(const std::vector<GraphInput>& inputs, const ModelFolders& folders,
            const Options& options, EngineSession& engine, Report& report,
            const std::stop_token& stop) {
  std::vector<std::string> outputs;
  std::uint64_t peakBytes = 0;
  const auto passOnNote = [&](const Event& event) {
    const auto* ready = std::get_if<EngineReady>(&event);
    if (ready != nullptr && !ready->note.empty()) report.warn(ready->note);
  };
  for (const GraphInput& input : inputs) {
    if (stop.stop_requested()) throw Cancelled();
    const JobFinished result =
        engine.run(jobFor(input.graph, folders, options.outputPath()), passOnNote);
    outputs.insert(outputs.end(), result.outputs.begin(), result.outputs.end());
    peakBytes = std::max(peakBytes, result.peakBytes);
    report.print(result.outputs);
    report.set("outputs", outputs);
    report.set("memory", {{"peak", peakBytes}});
    for (const Problem& problem : result.problems) {
      // The worker validates too, and so repeats the warnings.
      if (std::ranges::find(input.problems, problem) == input.problems.end()) {
        report.add(problem, input.graph, input.source);
      }
    }
    if (result.status == JobStatus::Cancelled) throw Cancelled();
    if (result.status != JobStatus::Done) {
      report.fail(result.status);
      continue;
    }
    say(formatted("{}: done in {}, peak memory {}", input.source, formatSeconds(result.seconds),
                  formatBytes(result.peakBytes)));
    if (result.outputs.empty()) {
      report.add({.severity = Severity::Warning,
                  .message = "Nothing was saved. Add a SaveImage node to keep the picture."},
                 input.graph, input.source);
    }
  }
}

}  // namespace

void render(const Options& options, Report& report, const std::stop_token& stop) {
  report.set("outputs", OrderedJson::array());
  EngineSession engine(options, stop);  // First, so that it loads while the graphs are checked.
  const NodeCatalogue nodes = builtinNodeCatalogue();
  const ModelFolders folders = modelFoldersOf(options, report);
  std::vector<GraphInput> inputs = checkedGraphs(options, nodes, &folders);
  if (options.download) {
    downloadMissing(inputs, folders, [&] { return checkedGraphs(options, nodes, &folders); }, stop);
  }
  reportFaults(inputs, nodes, options, report);
  if (!report.failed()) runAll(inputs, folders, options, engine, report, stop);
}

}  // namespace gesso::cli
