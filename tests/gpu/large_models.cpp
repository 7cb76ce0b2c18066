#include <algorithm>

#include "engine/core/text.h"
#include "tests/gpu/gpu_tests.h"
#include "tests/parity/memory_checks.h"
#include "tests/parity/starters.h"

namespace gesso::test {
namespace {

// NodeParityTest holds the CPU to the references.
void matchesTheCpu(const Rig& rig, const Stand& stand, const std::string& storedAs = "") {
  const Graph graph = tinyGraph(rig.models, stand);
  const auto pictureOn = [&](Backend& backend) {
    return Workbench(backend, anyTokenizers(), rig.models).run(graph, {"6"}).tensors.at("6");
  };
  const Tensor expected = pictureOn(*openCpuBackend());
  AdjustedBackend exact(rig.backend);
  exact.types = {rig.backend.compute().device};
  rig.report.atLeast(psnr(pictureOn(exact), expected), 60,
                     formatted("{}{} in fp32 against the CPU, dB", stand.starter, storedAs));
  rig.report.atLeast(
      psnr(pictureOn(rig.backend), expected), 25,
      formatted("{}{} in the device's types against the CPU, dB", stand.starter, storedAs));
}

void quantisedFilesMatchTheCpu(const Rig& rig) {
  for (const std::string form : {"int8_convrot", "mxfp8", "nvfp4", "w4a8", "nf4_nested", "mixed"}) {
    Stand stand = zImage("tiny-");
    stand.manifests.push_back("tiny-quantised");
    stand.files["unet_name"] = "tiny-z-image-" + form;
    stand.files["clip_name"] = "tiny-qwen3-w4a8";
    matchesTheCpu(rig, stand, " as " + form);
  }
}

void hiDreamStreams(const Rig& rig) {
  const Graph graph = tinyGraph(rig.models, hiDream("tiny-"));
  const Outcome resident = Workbench(rig.backend, anyTokenizers(), rig.models).run(graph, {"5"});
  const NodeForecast roomy = samplerIn(resident);
  Workbench bench(rig.backend, anyTokenizers(), rig.models);
  // At this size a text encoder's table is larger than the whole denoiser.
  const MemoryCaps caps = capsLeaving(rig.backend, roomy.activationBytes + roomy.residentBytes / 2);
  bench.run(graph, {"2"});
  bench.caps = caps;
  const Outcome streamed = bench.run(graph, {"5"});
  const NodeForecast cramped = samplerIn(streamed);
  rig.report.check(roomy.streamedBytes == 0 && cramped.streamedBytes > roomy.residentBytes / 2 &&
                       !isSplit(streamed),
                   formatted("HiDream streams {} B of {} B, with prefetch", cramped.streamedBytes,
                             roomy.residentBytes));
  rig.report.atMost(relativeError(streamed.tensors.at("5"), resident.tensors.at("5")), 0,
                    "streamed HiDream against resident");
  rig.report.check(streamed.report.peakBytes <= streamed.all<Forecast>().at(0).peakBytes,
                   "whichever experts ran, the peak is within its forecast");
}

void videosFollowOneVideo(const Rig& rig) {
  Graph graph = tinyGraph(rig.models, checkpoint("image-to-video", "tiny-svd"));
  setEverywhere(graph, {{"video_frames", 25}, {"steps", 2}});
  AdjustedBackend backend(rig.backend);
  backend.types = {rig.backend.compute().device};
  Graph four = graph;
  four.nodes.at("3").inputs["batch_size"] = 4;
  const Outcome roomy = Workbench(backend, anyTokenizers(), rig.models).run(four, {"5"});

  Workbench bench(backend, anyTokenizers(), rig.models);
  // As on 24G at full size, where the four do not fit at once.
  bench.caps =
      capsLeaving(backend, samplerIn(roomy).residentBytes + samplerIn(roomy).activationBytes / 2);
  const Tensor one = bench.run(graph, {"5", "6"}).tensors.at("5");
  const Outcome capped = bench.run(four, {"5", "6"});
  const Forecast forecast = capped.all<Forecast>().at(0);
  rig.report.check(isSplit(capped) && capped.tensors.at("6").size(0) == 100 &&
                       capped.report.peakBytes <= forecast.peakBytes &&
                       forecast.peakBytes <= forecast.budgetBytes,
                   "four videos after one are split, and stay within the cap");
  rig.report.atMost(relativeError(capped.tensors.at("5"), roomy.tensors.at("5")), 1e-4,
                    "against no cap");
  rig.report.atMost(relativeError(ops::slice(capped.tensors.at("5"), 0, 0, 25), one), 1e-4,
                    "the first of the four against the one");
}

}  // namespace

void largeModels(const Rig& rig) {
  if (!rig.backend.compute().device.isHost()) {
    for (const Stand& stand : {checkpoint("sd35", "tiny-sd3"), flux("tiny-"), hiDream("tiny-"),
                               zImage("tiny-"), qwenImage("tiny-"), krea2Turbo("tiny-"),
                               animaBase("tiny-"), checkpoint("image-to-video", "tiny-svd")})
      matchesTheCpu(rig, stand);
    quantisedFilesMatchTheCpu(rig);
    hiDreamStreams(rig);
    olderCards(rig);
  }
  videosFollowOneVideo(rig);
}

}  // namespace gesso::test
