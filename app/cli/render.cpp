#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/engine_session.h"
#include "app/cli/folders.h"
#include "app/cli/forecast_report.h"
#include "app/cli/graph_inputs.h"
#include "app/cli/importing.h"
#include "app/cli/readiness.h"
#include "app/cli/render_work.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "app/cli/trace_file.h"
#include "engine/formats/graph/merged_catalogue.h"
#include "engine/graph/flatten.h"
#include "engine/library/linked_models.h"

namespace gesso::cli {
namespace {

bool savesFiles(const Graph& graph, const NodeCatalogue& nodes) {
  return std::ranges::any_of(flatten(graph, nodes).graph.nodes, [&](const auto& entry) {
    const NodeSpec* spec = nodes.find(entry.second.type);
    return spec != nullptr && spec->traits.saves != Saves::Nothing;
  });
}

void reportFaults(const std::vector<GraphInput>& inputs, const NodeCatalogue& nodes,
                  const Options& options, Report& report) {
  bool saves = false;
  bool downloadable = false;
  bool hasLinks = false;
  for (const GraphInput& input : inputs) {
    reportProblems(input, report);
    saves = saves || savesFiles(input.graph, nodes);
    for (const Problem& problem : input.problems) {
      if (!awaitsDownload(problem) || willBeDownloaded(problem, options)) continue;
      downloadable = true;
      hasLinks = hasLinks || isLinkedDownload(problem.download);
    }
  }
  if (saves) checkOutputFolder(options, report);
  if (!downloadable) return;
  say(
      formatted("Add {} to fetch the missing models and go on. `gesso plan --remote` tells their "
                "size and speed first.",
                hasLinks ? "--download-linked" : "--download"));
}

// Over all the graphs so far; of memory, the largest.
void reportRuns(std::span<const RunRecord> runs, Report& report) {
  std::vector<std::string> outputs;
  std::uint64_t budgetBytes = 0;
  std::uint64_t forecastBytes = 0;
  std::uint64_t peakBytes = 0;
  OrderedJson details = OrderedJson::array();
  for (const RunRecord& run : runs) {
    outputs.insert(outputs.end(), run.result.outputs.begin(), run.result.outputs.end());
    peakBytes = std::max(peakBytes, run.result.peakBytes);
    budgetBytes = std::max(budgetBytes, run.result.budgetBytes);
    forecastBytes = std::max(forecastBytes, run.result.neededBytes);
    if (!run.forecast) continue;
    budgetBytes = std::max(budgetBytes, run.forecast->budgetBytes);
    forecastBytes = std::max(forecastBytes, run.forecast->peakBytes);
    details.push_back({{"graph", run.source},
                       {"seconds", run.result.seconds},
                       {"forecast_seconds", run.forecast->seconds},
                       {"bound", run.forecast->isBound()},
                       {"devices", devicesJson(*run.forecast)},
                       {"nodes", nodesJson(run)}});
  }
  report.set("outputs", outputs);
  report.set("memory",
             {{"budget", budgetBytes}, {"forecast_peak", forecastBytes}, {"peak", peakBytes}});
  report.set("runs", details);
}

}  // namespace

void runGraphs(const std::vector<GraphInput>& inputs, const ModelFolders& folders,
               const Options& options, EngineSession& engine, Report& report,
               const std::stop_token& stop) {
  std::vector<RunRecord> runs;
  const Stopwatch running;
  RenderWork work(options, report);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (stop.stop_requested()) throw Cancelled();
    GraphInput input = inputs[i];
    RunRecord& run = runs.emplace_back();
    bool showedText = false;
    bool showedPicture = false;
    const auto runInput = [&] {
      Job job = jobFor(input.graph, folders, options.outputPath());
      job.inputFolder = options.inputPath();
      job.presumedModels = input.presumedModels;
      for (std::size_t next = i + 1; next < inputs.size() && next <= i + mostUpcoming; ++next)
        job.upcoming.push_back(inputs[next].graph);
      job.workFolder = work.begin(job);
      run = {input.source, input.graph};
      run.result = engine.run(job, [&](const Event& event) {
        run.follow(event);
        if (std::holds_alternative<JobStarted>(event)) run.start = running.seconds();
        showedText = showedText || std::holds_alternative<TextShown>(event);
        const auto* picture = std::get_if<Picture>(&event);
        showedPicture = showedPicture || (picture != nullptr && !picture->isPreview);
        const auto* ready = std::get_if<EngineReady>(&event);
        if (ready != nullptr && !ready->note.empty()) report.warn(ready->note);
      });
    };
    runInput();
    // A job that is done has confirmed the models that it read.
    if (!input.presumedModels.empty() && run.result.status != JobStatus::Done &&
        run.result.status != JobStatus::Cancelled &&
        relinkIfPresumedWrongly(
            input, surroundingsOf(options, installedNodeCatalogue(), &folders, stop))) {
      report.retract(input.source);
      reportProblems(input, report);
      runInput();
    }
    work.end(run.result);
    report.print(run.result.outputs);
    if (report.asJson()) reportRuns(runs, report);
    if (options.traceFile) writeTrace(*options.traceFile, runs);
    reportOutcome(input, run.result, report);
    if (run.result.status != JobStatus::Done) continue;
    if (!run.forecast) continue;  // An earlier run made all of it.
    for (const std::string& line : comparisonTable(run)) say(line);
    say(formatted("{}: done in {}, peak memory {}", input.source, formatSeconds(run.result.seconds),
                  formatBytes(run.result.peakBytes)));
    if (run.result.outputs.empty() && (showedPicture || !showedText)) {
      report.add({.severity = Severity::Warning,
                  .message = "Nothing was saved. Add a SaveImage node to keep the picture."},
                 input.graph, input.source);
    }
    if (options.traceFile) continue;
    run.calls = {};
  }
  if (!stop.stop_requested()) work.finish();
}

void render(const Options& options, Report& report, const std::stop_token& stop) {
  report.set("outputs", OrderedJson::array());
  if (options.traceFile) requireTraceDestination(*options.traceFile);
  EngineSession engine(options, stop);  // First, so that it loads while the graphs are checked.
  const NodeCatalogue& nodes = installedNodeCatalogue();
  const ModelFolders folders = modelFoldersOf(options, report);
  std::vector<GraphInput> inputs = checkedGraphs(options, nodes, &folders, stop);
  for (std::set<std::string> fetched; options.download;) {
    std::vector<Problem> problems;
    ModelCatalogue downloads = ModelCatalogue::builtin();
    for (GraphInput& input : inputs) {
      std::ranges::copy(input.problems, std::back_inserter(problems));
      downloads = withLinkedModels(downloads, input.graph);
      // If another fault stops the download, that is the one to report.
      std::erase_if(input.problems, [&](const Problem& problem) {
        return willBeDownloaded(problem, options) && !fetched.contains(problem.download);
      });
    }
    if (!downloadMissing(problems, downloads, folders, options, fetched, stop)) break;
    inputs = checkedGraphs(options, nodes, &folders, stop);
  }
  reportFaults(inputs, nodes, options, report);
  if (!report.failed()) runGraphs(inputs, folders, options, engine, report, stop);
}

}  // namespace gesso::cli
