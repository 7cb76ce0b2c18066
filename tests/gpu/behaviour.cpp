#include <algorithm>
#include <future>

#include "engine/execution/engine.h"
#include "engine/models/model.h"
#include "engine/sampling/sampling_run.h"
#include "tests/gpu/gpu_tests.h"
#include "tests/parity/workbench.h"

namespace gesso::test {
namespace {

void stepsNeverWait(const Rig& rig, const WorkflowCase& sample) {
  const Model model = loadModel(seededModel(rig, sample.model));
  WeightCache weights(rig.backend.compute(), 1 << 30);
  RunContext run(weights);
  const Conditioning prompt{sample.conditioning.begin()->second};
  for (const std::string& sampler : samplerNames()) {
    SamplingRun sampling(run, *model.denoiser, prompt, prompt, ops::zeros({1, 4, 8, 8}),
                         {.steps = 4, .sampler = sampler});
    sampling.step();  // Loads the weights.
    const bool stepsWait = waitsForGpu([&] {
      while (!sampling.finished()) sampling.step();
    });
    const bool trapWorks = waitsForGpu([&] { sampling.result(); });
    rig.report.check(!stepsWait && trapWorks, sampler + " makes no host sync inside a step");
  }
}

void placementChangesNothing(const Rig& rig, const WorkflowCase& sample) {
  const RecordedTokenizers tokenizers(sample);
  const NodeId decoder = firstNodeOfType(sample.graph, "VAEDecode");
  Workbench roomy(rig.backend, tokenizers, rig.models);
  const Tensor resident = roomy.run(sample.graph, {decoder}).tensors.at(decoder);
  AdjustedBackend small(rig.backend);
  small.pretendedBytes = 1 << 20;
  Workbench cramped(small, tokenizers, rig.models);
  const Tensor streamed = cramped.run(sample.graph, {decoder}).tensors.at(decoder);
  rig.report.check(
      relativeError(streamed, resident) == 0 &&
          cramped.executor().weights().loadCount() > 2 * roomy.executor().weights().loadCount(),
      "streamed weights give the same bits as resident ones");
}

void resumingChangesNothing(const Rig& rig, const WorkflowCase& sample) {
  const RecordedTokenizers tokenizers(sample);
  for (const std::string& sampler : samplerNames()) {
    Graph graph = sample.graph;
    graph.nodes.at(sample.latentNode).inputs["sampler_name"] = Value(sampler);
    const Outcome whole =
        Workbench(rig.backend, tokenizers, rig.models).run(graph, {sample.latentNode});
    int resumed = 0;
    bool same = true;
    for (const Event& event : whole.events) {
      if (!std::holds_alternative<ResumePoint>(event)) continue;
      Workbench fresh(rig.backend, tokenizers, rig.models);
      fresh.resumePoints = {std::get<ResumePoint>(event)};
      const Outcome rest = fresh.run(graph, {sample.latentNode});
      const auto stepsRun = std::ranges::count_if(
          rest.events, [](const Event& e) { return std::holds_alternative<ResumePoint>(e); });
      ++resumed;
      same = same && stepsRun == 4 - resumed &&
             relativeError(rest.tensors.at(sample.latentNode),
                           whole.tensors.at(sample.latentNode)) == 0;
    }
    rig.report.check(same && resumed == 4,
                     sampler + " resumed after each step gives the same bits");
  }
}

void tooLargeIsRefused(const Rig& rig, const WorkflowCase& sample) {
  const RecordedTokenizers tokenizers(sample);
  Workbench bench(rig.backend, tokenizers, rig.models);
  // With all but 1 GiB of the card taken, 64 large pictures cannot fit.
  rig.backend.releaseCache();
  const auto ballastBytes = static_cast<std::int64_t>(rig.backend.freeBytes()) - (1 << 30);
  const Tensor ballast = ops::zeros({std::max<std::int64_t>(ballastBytes, 1)}, DType::UInt8,
                                    rig.backend.compute().device);
  Graph large = sample.graph;
  large.nodes.at(firstNodeOfType(large, "EmptyLatentImage")).inputs = {
      {"width", 4096}, {"height", 4096}, {"batch_size", 64}};
  const Outcome refused = bench.run(large, {sample.latentNode}, JobStatus::DoesNotFit);
  const Outcome next = bench.run(sample.graph, {sample.latentNode});
  rig.report.check(refused.report.problems.back().node == sample.latentNode &&
                       relativeError(next.tensors.at(sample.latentNode), sample.latent) < 5e-2,
                   "a batch too large is refused on its node, and the next job runs");
}

void engineThreadRuns(const Rig& rig, const WorkflowCase& sample) {
  const RecordedTokenizers tokenizers(sample);
  const NodeRegistry registry = probedRegistry();
  Job job{.id = 1, .graph = sample.graph, .modelFolders = {rig.models}, .wantsPixels = true};
  Node& output = job.graph.nodes.at(firstNodeOfType(job.graph, "SaveImage"));
  output.type = "PreviewImage";
  int previews = 0;
  int results = 0;
  MemoryUse memory;
  std::promise<JobFinished> finished;
  JobFinished report;
  {
    Engine engine(registry, tokenizers, rig.backend, [&](const Event& event) {
      if (const auto* picture = std::get_if<Picture>(&event))
        ++(picture->isPreview ? previews : results);
      if (const auto* measured = std::get_if<MemoryUse>(&event)) memory = *measured;
      if (const auto* last = std::get_if<JobFinished>(&event)) finished.set_value(*last);
    });
    engine.submit(job);
    report = finished.get_future().get();
  }
  rig.report.check(report.status == JobStatus::Done && previews == 4 && results == 1,
                   "the engine thread gives a preview for each step, then the picture");
  rig.report.check(memory.weightBytes > 0 && memory.weightBytes < memory.usedBytes &&
                       report.peakBytes > memory.weightBytes,
                   formatted("memory is measured: {} of weights in {}",
                             formatBytes(memory.weightBytes), formatBytes(memory.usedBytes)));
}

}  // namespace

void behaviour(const Rig& rig) {
  const WorkflowCase sample = workflowCases("workflows").front();
  seededModel(rig, sample.model);
  placementChangesNothing(rig, sample);
  resumingChangesNothing(rig, sample);
  engineThreadRuns(rig, sample);
  if (rig.backend.compute().device.kind != Device::Kind::Cuda) return;
  stepsNeverWait(rig, sample);
  tooLargeIsRefused(rig, sample);
}

}  // namespace gesso::test
