#include <algorithm>
#include <iostream>

#include "tests/gpu/gpu_tests.h"
#include "tests/parity/workbench.h"

namespace gesso::test {
namespace {

double medianStepSeconds(const Outcome& outcome) {
  std::vector<double> steps;
  double last = 0;
  for (const Event& event : outcome.events) {
    const auto* progress = std::get_if<Progress>(&event);
    if (progress == nullptr) continue;
    if (progress->step > 0) steps.push_back(progress->seconds - last);
    last = progress->seconds;
  }
  std::ranges::sort(steps);
  return steps.at(steps.size() / 2);
}

double secondsOf(const Outcome& outcome, const NodeId& node) {
  double seconds = 0;
  for (const Event& event : outcome.events) {
    const auto* finished = std::get_if<NodeFinished>(&event);
    if (finished != nullptr && finished->node == node) seconds = finished->seconds;
  }
  return seconds;
}

}  // namespace

// Whole jobs as the studio runs them, previews included.
void benchmark(const Rig& rig) {
  const WorkflowCase sample = workflowCases("full_size").front();
  seededModel(rig, sample.model);
  const RecordedTokenizers tokenizers(sample);
  rig.backend.releaseCache();
  Workbench bench(rig.backend, tokenizers, rig.models);
  Graph graph = sample.graph;
  const NodeId decoder = firstNodeOfType(graph, "VAEDecode");
  auto& sampler = graph.nodes.at(sample.latentNode).inputs;
  sampler["steps"] = 20;
  std::cout << sample.model
            << ", 20 guided steps\n size  batch  run  steps/s  decode s   job s  peak\n";
  for (const auto& [size, batch] : {std::pair{512, 1}, {512, 4}, {1024, 1}}) {
    graph.nodes.at(firstNodeOfType(graph, "EmptyLatentImage")).inputs = {
        {"width", size}, {"height", size}, {"batch_size", batch}};
    for (int run = 1; run <= 3; ++run) {
      sampler["seed"] = run;
      const Outcome outcome = bench.run(graph, {decoder});
      std::cout << formatted("{:5} {:6} {:4} {:8.1f} {:9.3f} {:7.2f}  {}\n", size, batch, run,
                             1 / medianStepSeconds(outcome), secondsOf(outcome, decoder),
                             outcome.report.seconds, formatBytes(outcome.report.peakBytes))
                << std::flush;
    }
  }
}

}  // namespace gesso::test
