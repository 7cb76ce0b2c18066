#include <algorithm>

#include "engine/devices/sim/sim_backend.h"
#include "engine/ops/arithmetic.h"
#include "tests/gpu/gpu_tests.h"
#include "tests/parity/memory_checks.h"
#include "tests/parity/starters.h"

namespace gesso::test {
namespace {

// Runs each graph twice, with CUDA graphs and without, in two engines that last.
class Pair {
 public:
  explicit Pair(const Rig& rig)
      : backend(rig.backend), bench(backend, anyTokenizers(), rig.models), rig_(rig) {
    bench.usesGraphs = true;
  }

  // The outcome must be the eager one to the bit, and inside its forecast.
  Outcome expect(const std::string& what, const Graph& graph, CapturedPasses::Counts wanted,
                 const std::string& saying) {
    const Tensor eager =
        Workbench(backend, anyTokenizers(), rig_.models).run(graph, {"5"}).tensors.at("5");
    Outcome outcome = bench.run(graph, {"5", "6"});
    const CapturedPasses::Counts counts = graphs().takeCounts();
    std::string said;
    for (const Problem& problem : outcome.report.problems) {
      if (problem.message.find("CUDA graph") != std::string::npos) said += problem.message;
    }
    const std::vector<Forecast> forecasts = outcome.all<Forecast>();
    rig_.report.check(counts.eager == wanted.eager && counts.captured == wanted.captured &&
                          counts.replayed == wanted.replayed &&
                          (saying.empty() ? said.empty() : said.find(saying) != std::string::npos),
                      formatted("{}: {} eager, {} captured, {} replayed. {}", what, counts.eager,
                                counts.captured, counts.replayed, said));
    rig_.report.check(relativeError(outcome.tensors.at("5"), eager) == 0 && forecasts.size() == 1 &&
                          outcome.report.peakBytes <= forecasts[0].peakBytes &&
                          forecasts[0].peakBytes <= forecasts[0].budgetBytes,
                      formatted("  the eager bits, in {} B of {} B forecast",
                                outcome.report.peakBytes, forecasts.at(0).peakBytes));
    return outcome;
  }

  CapturedPasses& graphs() { return bench.executor().residency().graphs(); }

  AdjustedBackend backend;
  Workbench bench;

 private:
  const Rig& rig_;
};

Graph withSeed(Graph graph, int seed) {
  graph.nodes.at("5").inputs["seed"] = seed;
  return graph;
}

void graphsAreKeptByShape(const Rig& rig, const Graph& graph) {
  Pair pair(rig);
  const Outcome first =
      pair.expect("a first run", graph, {1, 1, 2}, "the model or its LoRAs were new");
  rig.report.check(
      pair.graphs().bytes() > 0 && pair.graphs().bytes() <= samplerIn(first).graphBytes,
      formatted("the graph holds {} B of {} B planned", pair.graphs().bytes(),
                samplerIn(first).graphBytes));
  Graph swapped = graph;
  std::swap(swapped.nodes.at("2").inputs.at("text"), swapped.nodes.at("3").inputs.at("text"));
  swapped.nodes.at("5").inputs["scheduler"] = Value("exponential");
  pair.expect("other prompts and noise levels", swapped, {0, 0, 3}, "");
  Graph wider = graph;
  setEverywhere(wider, {{"width", 128}});
  pair.expect("a new shape", wider, {1, 1, 2}, "its shapes or controls were new");
  pair.expect("the first shape again", withSeed(graph, 2), {0, 0, 3}, "");

  Graph adapted = graph;
  writeSeededModel("tiny-loras", rig.models);
  changeModel(adapted, {.type = "LoraLoaderModelOnly",
                        .inputs = {{"lora_name", Value("kohya.safetensors")}}});
  pair.expect("a LoRA", adapted, {1, 1, 2}, "the model or its LoRAs were new");
  adapted.nodes.at("LoraLoaderModelOnly").inputs["strength_model"] = 0.5;
  pair.expect("its strength changed", adapted, {1, 1, 2}, "the model or its LoRAs were new");

  pair.bench.executor().residency().evictAll("a test");
  rig.report.check(pair.graphs().bytes() == 0, "graphs go with the weights that they read");
  pair.expect("after that", withSeed(graph, 3), {1, 1, 2}, "the model or its LoRAs were new");
}

void aFailedCaptureFallsBack(const Rig& rig, const Graph& graph) {
  Pair pair(rig);
  pair.backend.duringCapture = [&] {
    ops::allFinite(ops::zeros({1}, DType::Float32, rig.backend.compute().device));
  };
  pair.expect("a capture that waits for the device", graph, {3, 0, 0}, "could not be captured");
  pair.backend.duringCapture = {};
  pair.expect("which is not tried again", withSeed(graph, 2), {3, 0, 0}, "");

  Graph wider = graph;
  setEverywhere(wider, {{"width", 128}});
  pair.backend.duringCapture = [] { throw Cancelled(); };
  pair.bench.run(wider, {"5"}, JobStatus::Cancelled);
  pair.graphs().takeCounts();
  pair.backend.duringCapture = {};
  pair.expect("after a cancel in the middle of one", wider, {0, 1, 3}, "");
}

void graphsTakeOnlySpareMemory(const Rig& rig, const Graph& graph) {
  const NodeForecast roomy =
      samplerIn(Workbench(rig.backend, anyTokenizers(), rig.models).run(graph, {"5"}));
  Pair pair(rig);
  pair.bench.caps = capsLeaving(rig.backend, roomy.activationBytes + roomy.residentBytes / 2);
  pair.expect("streaming", graph, {0, 0, 0}, "weights are streamed");
}

}  // namespace

void stepGraphs(const Rig& rig) {
  const bool isSim = rig.backend.compute().device.kind == Device::Kind::Simulated;
  if (isSim) sim::configure({.capturesGraphs = 1});
  if (!rig.backend.capturesGraphs()) return;
  const Graph graph = tinyGraph(rig.models, checkpoint("hello", "tiny-sd1"));
  graphsAreKeptByShape(rig, graph);
  aFailedCaptureFallsBack(rig, graph);
  graphsTakeOnlySpareMemory(rig, graph);
  for (const Stand& stand : {checkpoint("sd35", "tiny-sd3"), flux("tiny-"), zImage("tiny-"),
                             animaBase("tiny-"), checkpoint("image-to-video", "tiny-svd")}) {
    Pair pair(rig);
    Graph own = tinyGraph(rig.models, stand);
    // Prompts of one length, which share a pass.
    for (const char* prompt : {"2", "3"}) {
      if (own.nodes.contains(prompt) && own.nodes.at(prompt).inputs.contains("text"))
        own.nodes.at(prompt).inputs["text"] = Value("a fox");
    }
    pair.expect(stand.starter, own, {1, 1, 2}, "were new");
    pair.expect("and again", withSeed(own, 2), {0, 0, 3}, "");
  }
  Pair(rig).expect("HiDream, whose experts are chosen on the host",
                   tinyGraph(rig.models, hiDream("tiny-")), {0, 0, 0}, "");
  if (isSim) sim::configure({});
}

}  // namespace gesso::test
