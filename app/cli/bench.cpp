#include <algorithm>
#include <map>

#include "app/cli/commands.h"
#include "app/cli/engine_json.h"
#include "app/cli/engine_session.h"
#include "app/cli/folders.h"
#include "app/cli/installed_models.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"

namespace gesso::cli {
namespace {

// Each run has its own prompt and seed, or the result cache would answer it.
Graph benchGraph(const InstalledModel& model, int size, int steps, int run) {
  const auto encoder = [](const std::string& text) {
    return Node{.type = "CLIPTextEncode",
                .inputs = {{"clip", Link{"load", 1}}, {"text", Value(text)}}};
  };
  Graph graph;
  graph.nodes["load"] =
      model.kind == "diffusers"
          ? Node{.type = "DiffusersLoader", .inputs = {{"model_path", Value(model.name)}}}
          : Node{.type = "CheckpointLoaderSimple", .inputs = {{"ckpt_name", Value(model.name)}}};
  graph.nodes["text"] = encoder(formatted("a red circle on blue, {}", run));
  graph.nodes["negative"] = encoder("");
  graph.nodes["latent"] = {.type = "EmptyLatentImage",
                           .inputs = {{"width", Value(size)}, {"height", Value(size)}}};
  graph.nodes["sample"] = {.type = "KSampler",
                           .inputs = {{"model", Link{"load", 0}},
                                      {"positive", Link{"text", 0}},
                                      {"negative", Link{"negative", 0}},
                                      {"latent_image", Link{"latent", 0}},
                                      {"seed", Value(run)},
                                      {"steps", Value(steps)},
                                      {"cfg", Value(7.0)},
                                      {"sampler_name", Value("euler")},
                                      {"scheduler", Value("normal")}}};
  graph.nodes["decode"] = {.type = "VAEDecode",
                           .inputs = {{"samples", Link{"sample", 0}}, {"vae", Link{"load", 2}}}};
  graph.nodes["show"] = {.type = "PreviewImage", .inputs = {{"images", Link{"decode", 0}}}};
  return graph;
}

struct Timings {
  std::map<NodeId, std::vector<double>> nodes;
  std::vector<double> steps;
  std::vector<double> pictures;
  double lastStepEnded = 0;

  void record(const Event& event) {
    if (const auto* finished = std::get_if<NodeFinished>(&event)) {
      nodes[finished->node].push_back(finished->seconds);
    } else if (const auto* progress = std::get_if<Progress>(&event);
               progress != nullptr && progress->node == "sample") {
      if (progress->step > 0) steps.push_back(progress->seconds - lastStepEnded);
      lastStepEnded = progress->seconds;
    }
  }
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

void reportTimings(const Timings& first, const Timings& later, std::uint64_t peakBytes,
                   Report& report) {
  struct Stage {
    const char* field;
    const char* label;
    double seconds;
  };
  std::vector<std::vector<std::string>> rows;
  OrderedJson json;
  for (const Stage& stage : {Stage{"load", "Load", first.nodes.at("load").front()},
                             {"first_picture", "First picture", first.pictures.front()},
                             {"text", "Text", median(later.nodes.at("text"))},
                             {"step", "Guided step", median(later.steps)},
                             {"decode", "Decode", median(later.nodes.at("decode"))},
                             {"picture", "Picture", median(later.pictures)}}) {
    json[stage.field] = stage.seconds;
    rows.push_back({stage.label, formatted("{:9.3f} s", stage.seconds)});
  }
  rows.push_back({"Peak memory", formatted("{:>11}", formatBytes(peakBytes))});
  report.print(tabulate(rows));
  report.set("timings", json);
  report.set("step_seconds", later.steps);
  report.set("memory", {{"peak", peakBytes}});
}

}  // namespace

void bench(const Options& options, Report& report, const std::stop_token& stop) {
  EngineSession engine(options, stop);
  const BenchOptions& settings = options.bench;
  const ModelFolders folders = modelFoldersOf(options, report);
  const InstalledModel model = requireModel(folders, settings.model);
  if (!model.summary) throw Error(ErrorKind::BadInput, model.fault);
  const int size = settings.size.value_or(model.name == selfTestModelName ? 256 : 512);
  const EngineReady ready = engine.awaitReady();
  if (!ready.note.empty()) report.warn(ready.note);
  report.set("engine", engineJson(ready));
  report.set("model", model.name);
  report.set("size", size);
  report.set("steps", settings.steps);
  report.set("runs", settings.runs);

  // The first run also reads and converts the weights, so it is timed apart.
  Timings first;
  Timings later;
  std::uint64_t peakBytes = 0;
  for (int run = 0; run <= settings.runs; ++run) {
    Timings& timings = run == 0 ? first : later;
    const Job job =
        jobFor(benchGraph(model, size, settings.steps, run), folders, options.outputPath());
    const JobFinished result = engine.run(job, [&](const Event& event) { timings.record(event); });
    if (result.status == JobStatus::Cancelled || stop.stop_requested()) throw Cancelled();
    if (result.status != JobStatus::Done) {
      for (const Problem& problem : result.problems) report.add(problem, job.graph);
      report.fail(result.status);
      return;
    }
    timings.pictures.push_back(result.seconds);
    peakBytes = std::max(peakBytes, result.peakBytes);
  }
  report.print(describeEngine(ready));
  report.print(formatted("{}, {}×{}, {}; medians of {} after the first", model.name, size, size,
                         counted(static_cast<std::size_t>(settings.steps), "step"),
                         counted(static_cast<std::size_t>(settings.runs), "run")));
  reportTimings(first, later, peakBytes, report);
}

}  // namespace gesso::cli
