#include "tests/parity/workbench.h"

#include <algorithm>

#include "engine/sampling/conditioning.h"
#include "nodes/conditioning/conditioning_nodes.h"
#include "nodes/conditioning/flux_nodes.h"
#include "nodes/custom_sampling/custom_sampling_nodes.h"
#include "nodes/files/file_nodes.h"
#include "nodes/flux2/flux2_nodes.h"
#include "nodes/image/image_nodes.h"
#include "nodes/latent/latent_nodes.h"
#include "nodes/loaders/loader_nodes.h"
#include "nodes/loaders/part_loaders.h"
#include "nodes/logic/logic_nodes.h"
#include "nodes/qwen_image_21/qwen_image_21_nodes.h"
#include "nodes/sampling/sampling_nodes.h"
#include "nodes/text/text_nodes.h"
#include "nodes/training/training_nodes.h"
#include "nodes/video/video_nodes.h"
#include "tests/parity/deciding_nodes.h"
#include "tests/parity/test_nodes.h"

namespace gesso::test {
namespace {

const std::string probePrefix = "probe ";

// A node is a plain function, so this is how a probe hands its tensor to the Workbench.
thread_local Tensor lastProbed;

std::string asBytes(const RunContext& /*run*/, const Tensor& pixels) {
  const std::vector<std::uint8_t> bytes = ops::toBytes(pixels);
  return {bytes.begin(), bytes.end()};
}

template <typename T>
NodeType probe() {
  static constexpr Input<T> input{.name = "in", .tooltip = "The wire to read."};
  return {{.id = probePrefix + socketType<T>, .inputs = {input}, .isOutput = true},
          [](RunContext&, NodeCall& call) { lastProbed = call.get(input).tensors().front(); }};
}

}  // namespace

NodeRegistry probedRegistry() {
  NodeRegistry registry;
  for (const auto& types : {nodes::loaderNodes(), nodes::conditioningNodes(), nodes::latentNodes(),
                            nodes::samplingNodes()}) {
    registry.add("built-in", types);
  }
  for (const auto& types : {nodes::textNodes(), nodes::partLoaderNodes(), nodes::imageNodes()})
    registry.add("built-in", types);
  registry.add("built-in", nodes::trainerNodes<asBytes>());
  registry.add("built-in", nodes::customSamplingNodes());
  nodes::addFluxNodes(registry);
  nodes::addFlux2Nodes(registry);
  nodes::addQwenImage21Nodes(registry);
  nodes::addVideoNodes(registry);
  registry.add("built-in", nodes::listNodes());
  registry.add("tests", {blockStack(), findRegions()});
  registry.add("outputs",
               {nodes::previewImage(), probe<Conditioning>(), probe<Latent>(), probe<Image>()});
  return registry;
}

std::vector<NodeId> Outcome::nodesRun() const {
  std::vector<NodeId> ids;
  for (const Event& event : events) {
    const auto* started = std::get_if<NodeStarted>(&event);
    if (started != nullptr && !started->node.starts_with(probePrefix)) ids.push_back(started->node);
  }
  return ids;
}

NodeFinished Outcome::finished(const NodeId& node) const {
  for (const NodeFinished& finished : all<NodeFinished>()) {
    if (finished.node == node) return finished;
  }
  throw runFailed("Node {} did not finish.", node);
}

std::uint64_t Outcome::diskBytes() const {
  std::uint64_t bytes = 0;
  for (const NodeFinished& finished : all<NodeFinished>()) bytes += finished.diskBytes;
  return bytes;
}

std::set<std::string> Outcome::measures() const {
  std::set<std::string> kinds;
  for (const Forecast& forecast : all<Forecast>()) {
    for (const NodeForecast& node : forecast.nodes) {
      for (const Measure& measure : node.measures) kinds.insert(measure.kind);
    }
  }
  return kinds;
}

std::string Outcome::messages() const {
  std::string text;
  for (const Problem& problem : report.problems) {
    if (problem.severity != Severity::Note) text += problem.message + " ";
  }
  return text;
}

Workbench::Workbench(Backend& backend, const Tokenizers& tokenizers, Path modelsFolder,
                     NodeRegistry registry)
    : modelsFolder_(std::move(modelsFolder)),
      registry_(std::move(registry)),
      executor_(registry_, tokenizers, backend, modelsFolder_ / "timings") {}

Outcome Workbench::run(const Graph& graph, const std::vector<NodeId>& probed,
                       std::optional<JobStatus> status, const EventSink& listener,
                       const std::stop_token& stop) {
  Job job{.graph = graph,
          .modelFolders = {modelsFolder_},
          .inputFolder = modelsFolder_ / "input",
          .outputFolder = modelsFolder_ / "output",
          .wantsPixels = true,
          .planOnly = planOnly,
          .caps = caps,
          .upcoming = upcoming,
          .resumePoints = resumePoints,
          .pinnedModels = pinnedModels};
  std::erase_if(job.graph.nodes,
                [](const auto& entry) { return entry.second.type == "SaveImage"; });
  for (const NodeId& id : probed) {
    const NodeSpec& spec = *registry_.catalogue().find(graph.nodes.at(id).type);
    if (spec.isOutput) {
      job.targets.push_back(id);
      continue;
    }
    const std::string& type = spec.outputs.front().type;
    job.graph.nodes[probePrefix + id] = {.type = probePrefix + type, .inputs = {{"in", Link{id}}}};
    job.targets.push_back(probePrefix + id);
  }
  executor_.residency().graphs().setWanted(usesGraphs);
  Outcome outcome;
  const auto record = [&](const Event& event) {
    outcome.events.push_back(event);
    const auto* finished = std::get_if<NodeFinished>(&event);
    if (finished != nullptr && finished->node.starts_with(probePrefix)) {
      outcome.tensors[finished->node.substr(probePrefix.size())] = std::exchange(lastProbed, {});
    }
    if (listener) listener(event);
  };
  outcome.report = executor_.run(job, record, stop);
  if (status && outcome.report.status != *status) {
    std::string problems;
    for (const Problem& problem : outcome.report.problems)
      problems += " " + describeProblem(job.graph, problem);
    throw runFailed("The job ended with status {}.{}", static_cast<int>(outcome.report.status),
                    problems);
  }
  return outcome;
}

NodeId firstNodeOfType(const Graph& graph, const std::string& type) {
  const auto found = std::ranges::find_if(
      graph.nodes, [&](const auto& entry) { return entry.second.type == type; });
  if (found == graph.nodes.end()) throw runFailed("The graph has no {}.", type);
  return found->first;
}

}  // namespace gesso::test
