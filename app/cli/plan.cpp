#include <utility>

#include "app/cli/commands.h"
#include "app/cli/engine_session.h"
#include "app/cli/folders.h"
#include "app/cli/forecast_report.h"
#include "app/cli/graph_inputs.h"
#include "app/cli/progress_line.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/formats/graph/merged_catalogue.h"
#include "engine/jobs/preview/download_preview.h"
#include "engine/planning/cards.h"

namespace gesso::cli {
namespace {

void reportForecast(const RunRecord& run, Report& report) {
  const Forecast& forecast = run.forecast.value();
  report.print(formatted("{} on {}", run.source, forecast.device));
  report.print("");
  report.print(forecastTable(run.graph, forecast));
  report.print("");
  if (!forecast.devices.empty()) {
    report.print(deviceTable(forecast));
    report.print("");
  }
  if (const auto measures = measureLines(run.graph, forecast); !measures.empty()) {
    report.print(measures);
    report.print("");
  }
  report.print(forecastSummary(forecast));
  if (forecast.hostPeakBytes != forecast.peakBytes) {
    report.print(
        formatted("Host memory: {}{} in a budget of {}.", forecast.isBound() ? "at most " : "",
                  formatBytes(forecast.hostPeakBytes), formatBytes(forecast.hostBudgetBytes)));
  }
  report.set("device", forecast.device);
  report.set("memory", {{"budget", forecast.budgetBytes}, {"forecast_peak", forecast.peakBytes}});
  report.set("host_memory",
             {{"budget", forecast.hostBudgetBytes}, {"forecast_peak", forecast.hostPeakBytes}});
  report.set("forecast_seconds", forecast.seconds);
  report.set("bound", forecast.isBound());
  report.set("bound_reason",
             forecast.isBound() ? OrderedJson(forecast.boundReason) : OrderedJson());
  report.set("decided_by", forecast.decidedBy);
  report.set("calibrated", forecast.calibrated);
  report.set("devices", devicesJson(forecast));
  report.set("nodes", nodesJson(run));
}

void reportDownloads(const DownloadPreview& preview, Report& report) {
  std::vector<std::vector<std::string>> rows;
  OrderedJson json = OrderedJson::array();
  for (const CatalogueModel& model : preview.models()) {
    const bool isLinked = isLinkedDownload(model.name);
    rows.push_back({printable(model.kind + "/" + model.modelName), model.repository,
                    formatted("{:>10}", model.sizeText()), printable(model.licenceText())});
    json.push_back({{"kind", model.kind},
                    {"model", model.modelName},
                    {"repository", model.repository},
                    {"bytes", model.bytes()},
                    {"licence", textOrNull(model.licence)},
                    {"download", textOrNull(isLinked ? "" : model.name)}});
  }
  report.set("downloads", json);
  report.set("download_bytes", preview.bytes());
  if (rows.empty()) return;
  report.print(formatted("To download: {}", formatBytes(preview.bytes())));
  report.print(tabulate(rows));
  report.print("");
}

void planFromHub(GraphInput input, const ModelFolders& folders, const Options& options,
                 EngineSession& engine, Report& report, const std::stop_token& stop) {
  ProgressLine line;
  const DownloadPreview preview(
      input.graph, installedNodeCatalogue(), folders, ModelCatalogue::builtin(),
      options.inputPath(), stop,
      [&](const CatalogueModel& model) { line.showActivity("Reading " + model.modelName); });
  line.clear();
  reportDownloads(preview, report);
  input.problems = preview.problems();
  if (input.findings) {
    std::erase_if(input.findings->missingModels, [&](const MissingModel& model) {
      return preview.folders().find(model.folder, model.name).has_value();
    });
    if (*input.findings == ImportReport()) input.findings.reset();
  }
  reportProblems(input, report);
  if (!report.failed()) planGraph(input, preview.folders(), options, engine, report);
}

}  // namespace

void plan(const Options& given, Report& report, const std::stop_token& stop) {
  Options options = given;
  if (options.card) {
    options.card = cardNamed(*options.card).name();
    options.device = "cpu";  // The machine's own GPU may be busy, and is not needed.
  } else if (options.device == "cpu" && std::exchange(options.caps.vram, 0) > 0) {
    // Otherwise --vram on a machine with no GPU asks about an imagined one.
    report.warn("--vram does nothing with --device cpu. --ram caps its memory.");
  }
  EngineSession engine(options, stop);
  const ModelFolders folders = modelFoldersOf(options, report);
  const GraphInput input = checkedGraphs(options, installedNodeCatalogue(), &folders, stop).at(0);
  if (options.plansFromHub && input.wasOpenedWhole)
    return planFromHub(input, folders, options, engine, report, stop);
  reportProblems(input, report);
  if (!downloadsWantedBy(input.problems).empty() && !options.plansFromHub)
    say("Add --remote to plan from the missing models' headers, without downloading them.");
  if (!report.failed()) planGraph(input, folders, options, engine, report);
}

void planGraph(const GraphInput& input, const ModelFolders& folders, const Options& options,
               EngineSession& engine, Report& report) {
  Job job = jobFor(input.graph, folders, {});
  job.inputFolder = options.inputPath();
  job.planOnly = true;
  job.card = options.card.value_or("");
  RunRecord run{input.source, input.graph};
  const JobFinished result = engine.run(job, [&](const Event& event) { run.follow(event); });
  reportOutcome(input, result, report);
  if (result.neededBytes > 0)
    report.set("memory", {{"budget", result.budgetBytes}, {"forecast_peak", result.neededBytes}});
  if (result.status == JobStatus::Done) reportForecast(run, report);
}

}  // namespace gesso::cli
