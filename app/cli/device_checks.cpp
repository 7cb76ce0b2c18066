#include "app/cli/device_checks.h"

#include <algorithm>
#include <cmath>

#include "app/cli/terminal.h"

namespace gesso::cli {
namespace {

// The nodes of hello.gesso.json, and one that is added to it.
constexpr const char* promptNode = "2";
constexpr const char* canvasNode = "4";
constexpr const char* samplerNode = "5";
constexpr const char* pictureNode = "7";
constexpr const char* latentNode = "8";

double decibelsBetween(const Picture& one, const Picture& other) {
  if (one.rgb.empty() || one.rgb.size() != other.rgb.size()) return 0;
  double squares = 0;
  for (std::size_t i = 0; i < one.rgb.size(); ++i) {
    const int difference =
        static_cast<unsigned char>(one.rgb[i]) - static_cast<unsigned char>(other.rgb[i]);
    squares += difference * difference;
  }
  return 10 * std::log10(255.0 * 255 * static_cast<double>(one.rgb.size()) / squares);
}

NodeForecast samplerOf(const Trial& trial) {
  for (const Forecast& forecast : trial.forecasts) {
    const auto found = std::ranges::find(forecast.nodes, samplerNode, &NodeForecast::node);
    if (found != forecast.nodes.end()) return *found;
  }
  return {};
}

// Split work may round differently. Moving weights may not.
bool splitsWork(const NodeForecast& node) {
  return std::ranges::any_of(node.measures, [](const Measure& measure) {
    return measure.kind != "evict" && measure.kind != "stream" && measure.kind != "by_layer";
  });
}

}  // namespace

DeviceChecks::DeviceChecks(Options options, EngineSession& engine, std::stop_token stop,
                           const std::optional<Trial>& selfTest)
    : options_(std::move(options)), engine_(engine), stop_(std::move(stop)) {
  if (selfTest) runs_.push_back(*selfTest);
}

Job DeviceChecks::nextJob(std::vector<NodeId> targets, std::uint64_t vram) const {
  Graph graph = selfTestGraph();
  // Spaces change no token, but keep the engine from answering with an earlier run's result.
  graph.nodes[promptNode].inputs["text"] =
      Value("a red circle on blue" + std::string(runs_.size() + 1, ' '));
  // This sampler draws no noise on the device, so a CPU makes the same picture.
  graph.nodes[samplerNode].inputs["sampler_name"] = Value("euler");
  graph.nodes[samplerNode].inputs["steps"] = 6;
  graph.nodes[pictureNode].type = "PreviewImage";
  graph.nodes[pictureNode].inputs.erase("filename_prefix");
  graph.nodes[latentNode] = {.type = "SaveLatent",
                             .inputs = {{"samples", Link{samplerNode}}, {"metadata", false}}};
  return {.graph = std::move(graph), .targets = std::move(targets), .caps = {.vram = vram}};
}

Trial DeviceChecks::run(Job job) {
  requireFinished(runs_.emplace_back(runTrial(engine_, std::move(job))));
  return runs_.back();
}

Trial DeviceChecks::plan(Job job) {
  job.planOnly = job.plansForThisMachine = true;
  Trial trial = runTrial(engine_, std::move(job));
  if (trial.result.status != JobStatus::DoesNotFit) requireFinished(trial);
  return trial;
}

const Trial& DeviceChecks::roomy() {
  if (!roomy_) roomy_ = run(nextJob({pictureNode, latentNode}));
  return *roomy_;
}

Trial DeviceChecks::inAnotherEngine(const Options& options) {
  EngineSession other(options, stop_, EngineSession::Shows::ProgressOnly);
  Trial trial = runTrial(other, nextJob({pictureNode}));
  requireFinished(trial);
  return trial;
}

// 16 bits round every layer's result, so there only a gross fault can be told from rounding.
std::string DeviceChecks::compared(const Trial& one, const Trial& other, double leastInFp32) {
  constexpr double leastIn16Bits = 30;
  const double least = engine_.awaitReady().precision == "fp32" ? leastInFp32 : leastIn16Bits;
  const double decibels = decibelsBetween(one.picture, other.picture);
  if (decibels < least)
    throw runFailed("The pictures are {:.1f} dB apart, and should be {:g} or more.", decibels,
                    least);
  return std::isinf(decibels) ? "the same pixels"
                              : formatted("{:.1f} dB (at least {:g})", decibels, least);
}

// Each warning fails only one check.
void DeviceChecks::refuseWarningsOf(std::string_view topic) {
  std::string said;
  for (Trial& trial : runs_) {
    std::erase_if(trial.result.problems, [&](const Problem& problem) {
      if (problem.severity != Severity::Warning || problem.message.find(topic) == std::string::npos)
        return false;
      if (said.find(problem.message) == std::string::npos)
        said += (said.empty() ? "" : " ") + problem.message;
      return true;
    });
  }
  if (!said.empty()) throw Error(ErrorKind::RunFailed, said);
}

std::string DeviceChecks::againstCpu() {
  Options cpu = options_;
  cpu.device = "cpu";
  cpu.caps.vram = 0;
  const Trial& own = roomy();
  return formatted("{} against the CPU: {}", engine_.awaitReady().precision,
                   compared(own, inAnotherEngine(cpu), 45));
}

std::string DeviceChecks::fusedKernels() {
  Options eager = options_;
  eager.tuning.isEager = true;
  const Trial& fused = roomy();
  refuseWarningsOf("fused kernel");
  return "against plain operators: " + compared(fused, inAnotherEngine(eager), 45);
}

// A pass of a new shape runs eagerly, is captured when it comes again, and is then replayed.
std::string DeviceChecks::capturedGraphs() {
  const auto oneStep = [&] {
    Job job = nextJob({latentNode});
    job.graph.nodes[samplerNode].inputs["steps"] = 1;
    job.graph.nodes[canvasNode].inputs["width"] = 192;
    return run(std::move(job));
  };
  const Trial eager = oneStep();
  if (samplerOf(eager).graphBytes == 0) {
    if (engine_.awaitReady().device == "sim") throw Skipped{"sim has none without graphs=1"};
    throw runFailed(
        "The plan left no room for a CUDA graph. Close other programs, or raise --vram.");
  }
  const Trial captured = oneStep();
  const Trial replayed = oneStep();
  refuseWarningsOf("CUDA graph");
  if (captured.file != eager.file || replayed.file != eager.file)
    throw runFailed("A CUDA graph gave other bits than the eager step. Use --eager.");
  return "captured and replayed, to the eager step's bits";
}

std::string DeviceChecks::streaming() {
  const Trial& resident = roomy();
  // The largest budget in which half of the denoiser's weights stream.
  std::uint64_t low = plan(nextJob({latentNode}, 1)).result.neededBytes;
  for (std::uint64_t high = resident.forecasts.at(0).peakBytes; high > low + (64 << 10);) {
    const std::uint64_t middle = (low + high) / 2;
    const NodeForecast sampler = samplerOf(plan(nextJob({latentNode}, middle)));
    (sampler.streamedBytes >= sampler.residentBytes ? low : high) = middle;
  }
  const Trial streamed = run(nextJob({latentNode}, low));
  const NodeForecast sampler = samplerOf(streamed);
  if (sampler.streamedBytes == 0 || splitsWork(sampler))
    throw Skipped{"no budget streams this small model without splitting its work"};
  if (streamed.file != resident.file)
    throw runFailed("Streamed weights gave other bits than resident ones.");
  return formatted("{} streamed in {}, to the resident run's bits",
                   formatBytes(sampler.streamedBytes), formatBytes(low));
}

std::string DeviceChecks::tightBudget() {
  const Trial& wide = roomy();
  const std::uint64_t least = plan(nextJob({pictureNode}, 1)).result.neededBytes;
  // Beyond the least that is not refused, an eighth of the activations that a roomy run takes.
  const std::uint64_t budget =
      least + std::ranges::max(wide.forecasts.at(0).nodes, {}, &NodeForecast::activationBytes)
                      .activationBytes /
                  8;
  return formatted("in {}, against a roomy budget: {}", formatBytes(budget),
                   compared(run(nextJob({pictureNode}, budget)), wide, 60));
}

std::string DeviceChecks::forecasts() {
  double nearest = 0;
  std::size_t finished = 0;
  for (const Trial& trial : runs_) {
    if (trial.result.status != JobStatus::Done) continue;
    const Forecast& forecast = trial.forecasts.at(0);
    if (trial.forecasts.size() > 1) {
      throw runFailed("A run that was forecast at {} had to be planned again.",
                      formatBytes(forecast.peakBytes));
    }
    if (trial.result.peakBytes > forecast.peakBytes || forecast.peakBytes > forecast.budgetBytes) {
      throw runFailed("A run took {} B, with a forecast of {} B and a budget of {} B.",
                      trial.result.peakBytes, forecast.peakBytes, forecast.budgetBytes);
    }
    nearest = std::max(nearest, static_cast<double>(trial.result.peakBytes) /
                                    static_cast<double>(forecast.peakBytes));
    ++finished;
  }
  if (finished == 0) throw Skipped{"no run finished"};
  return formatted("{} peaked at {:.0f}% of their forecasts at most", counted(finished, "run"),
                   100 * nearest);
}

std::string DeviceChecks::faults() {
  refuseWarningsOf("");
  if (std::ranges::any_of(
          runs_, [](const Trial& trial) { return trial.result.status != JobStatus::Done; }))
    throw runFailed("Not every run finished.");
  return "no restart, failed allocation or NaN in " + counted(runs_.size(), "run");
}

}  // namespace gesso::cli
