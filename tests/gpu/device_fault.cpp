#include <future>

#include "engine/execution/engine.h"
#include "tests/gpu/gpu_tests.h"
#include "tests/parity/workbench.h"

namespace gesso::test {

// A token past the end of the table trips an assertion inside a CUDA kernel, which is a sticky
// error. Elsewhere it only throws, so there the backend pretends.
void deviceFault(const Rig& rig) {
  WorkflowCase sample = workflowCases("workflows").front();
  seededModel(rig, sample.model);
  for (auto& [prompt, chunks] : sample.chunksByPrompt) chunks.front().ids[1] = 1'000'000;
  AdjustedBackend backend(rig.backend);
  if (backend.compute().device.kind != Device::Kind::Cuda)
    backend.pretendedFault = "device-side assert";
  const RecordedTokenizers tokenizers(sample);
  const NodeRegistry registry = probedRegistry();
  NodeId lastNode;
  std::promise<std::string> ending;
  Engine engine(registry, tokenizers, backend, [&](const Event& event) {
    if (const auto* started = std::get_if<NodeStarted>(&event)) lastNode = started->node;
    if (const auto* stopped = std::get_if<EngineStopped>(&event))
      ending.set_value(stopped->message);
    if (std::holds_alternative<JobFinished>(event)) ending.set_value("finished its job");
  });
  engine.submit({.id = 1,
                 .graph = sample.graph,
                 .modelFolders = {rig.models},
                 .targets = {sample.latentNode}});
  const std::string how = ending.get_future().get();
  rig.report.check(
      how.find("device-side assert") != std::string::npos &&
          sample.graph.nodes.at(lastNode).type == "CLIPTextEncode",
      "a sticky error stops the engine at its node, so that the worker is replaced: " + how);
}

}  // namespace gesso::test
