#include <iostream>

#include "tests/gpu/memory_checks.h"

namespace gesso::test {
// Whole jobs as the studio runs them, previews included.
void benchmark(const Rig& rig) {
  const WorkflowCase sample = workflowCases("full_size").back();
  seededModel(rig, sample.model);
  const RecordedTokenizers tokenizers(sample);
  rig.backend.releaseCache();
  Workbench bench(rig.backend, tokenizers, rig.models);
  Graph graph = sample.graph;
  const NodeId decoder = firstNodeOfType(graph, "VAEDecode");
  auto& sampler = graph.nodes.at(sample.latentNode).inputs;
  sampler["steps"] = 20;
  std::cout << sample.model
            << ", 20 guided steps\n size  batch  run  steps/s  decode s   job s  forecast  peak\n";
  for (const auto& [size, batch] : {std::pair{512, 1}, {512, 4}, {1024, 1}}) {
    graph.nodes.at(firstNodeOfType(graph, "EmptyLatentImage")).inputs = {
        {"width", size}, {"height", size}, {"batch_size", batch}};
    for (int run = 1; run <= 3; ++run) {
      sampler["seed"] = run;
      const Outcome outcome = bench.run(graph, {decoder});
      std::cout << formatted("{:5} {:6} {:4} {:8.1f} {:9.3f} {:7.2f} {:9.2f}  {}\n", size, batch,
                             run, 1 / medianStepSeconds(outcome), outcome.finished(decoder).seconds,
                             outcome.report.seconds, outcome.all<Forecast>().front().seconds,
                             formatBytes(outcome.report.peakBytes))
                << std::flush;
    }
  }
}

}  // namespace gesso::test
