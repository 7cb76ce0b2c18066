#include <algorithm>
#include <csignal>

#include "engine/core/text.h"
#include "tests/gpu/rank_session.h"

namespace gesso::test {
namespace {

Outcome aloneOf(const Rig& rig, const Graph& graph, const std::vector<NodeId>& probed) {
  AdjustedBackend exact(rig.backend);
  exact.types = {rig.backend.compute().device};
  Outcome outcome = Workbench(exact, anyTokenizers(), rig.models).run(graph, probed);
  for (auto& [id, tensor] : outcome.tensors) tensor = ops::reshape(tensor, {-1});
  return outcome;
}

std::string rolesIn(const Outcome& outcome) {
  std::vector<std::string> roles;
  for (const Forecast& forecast : outcome.all<Forecast>()) {
    roles.clear();
    for (const DeviceForecast& device : forecast.devices) roles.push_back(device.role);
  }
  return join(roles, "; ");
}

// As a saved picture would list them.
std::string approximationsIn(const Outcome& outcome) {
  constexpr std::string_view mark = "Approximations: ";
  for (const Problem& problem : outcome.report.problems) {
    if (problem.message.starts_with(mark)) return problem.message.substr(mark.size());
  }
  return "";
}

void requireDone(const Outcome& outcome) {
  if (outcome.report.status != JobStatus::Done)
    throw runFailed("The job failed: {}", outcome.messages());
}

void matchesOneDevice(const Rig& rig, RankSession& ranks, const char* what, const Graph& graph,
                      const std::string& lastRole, const NodeId& node = "5") {
  const Outcome shared = ranks.run(graph, {node});
  requireDone(shared);
  rig.report.check(rolesIn(shared).ends_with(lastRole) && shared.messages().empty(),
                   formatted("{}: {}. {}", what, rolesIn(shared), shared.messages()));
  rig.report.atMost(
      relativeError(shared.tensors.at(node), aloneOf(rig, graph, {node}).tensors.at(node)), 1e-4,
      "  against one device");
  if (approximationsIn(shared).find("stale_patches") != std::string::npos)
    rig.report.check(false, "  it has stale patches, which were not asked for");
}

Graph twelveSteps(const Rig& rig, const Stand& stand) {
  Graph graph = tinyGraph(rig.models, stand);
  setEverywhere(graph, {{"steps", 12}, {"width", 128}, {"height", 128}});
  return graph;
}

Graph guided(Graph graph) {
  graph.nodes.at("5").inputs["cfg"] = 3.0;
  return graph;
}

// The first rank decides how often the sampler runs, and with which seeds.
void sharesEachIteration(const Rig& rig, RankSession& ranks) {
  Graph graph = tinyGraph(rig.models, checkpoint("hello", "tiny-sd1"));
  graph.nodes["found"] = {.type = "FindRegions", .inputs = {{"found", 3}}};
  graph.nodes["start"] = {.type = "StartLoop",
                          .inputs = {{"mode.num_iterations", Link{"found", 2}},
                                     {"initial_iteration_value", Link{"4"}}}};
  graph.nodes["end"] = {.type = "EndLoop", .inputs = {{"next_iteration_value", Link{"5"}}}};
  graph.nodes.at("5").inputs["seed"] = Link{"start"};
  graph.nodes.at("5").inputs["latent_image"] = Link{"start", 4};
  const Outcome shared = ranks.run(graph, {"5"});
  requireDone(shared);
  const std::string role = shared.all<Forecast>().back().devices.at(1).role;
  rig.report.check(role == "lane 2 of 2" && shared.messages().empty(),
                   formatted("a loop of a decided length: {}. {}", role, shared.messages()));
  rig.report.atMost(
      relativeError(shared.tensors.at("5"), aloneOf(rig, graph, {"5"}).tensors.at("5")), 1e-4,
      "  against one device");
}

void exactSplits(const Rig& rig) {
  RankSession four(rig, 4, {});
  matchesOneDevice(rig, four, "SD 3", twelveSteps(rig, checkpoint("sd35", "tiny-sd3")),
                   "lane 2 of 2, stage 2 of 2");
  matchesOneDevice(rig, four, "FLUX", tinyGraph(rig.models, flux("tiny-")), "stage 4 of 4");
  matchesOneDevice(rig, four, "FLUX with guidance", guided(tinyGraph(rig.models, flux("tiny-"))),
                   "lane 2 of 2, stage 2 of 2");
  matchesOneDevice(rig, four, "FLUX.2", tinyGraph(rig.models, flux2Klein("tiny-")), "stage 4 of 4");
  const std::string two = "lane 2 of 2; idle; idle";
  matchesOneDevice(rig, four, "HiDream", guided(tinyGraph(rig.models, hiDream("tiny-"))), two);
  matchesOneDevice(rig, four, "Z-Image", guided(tinyGraph(rig.models, zImage("tiny-"))), two);
  matchesOneDevice(rig, four, "FLUX 3", guided(tinyGraph(rig.models, flux3Klein("tiny-"))), two);
  matchesOneDevice(rig, four, "SVD",
                   tinyGraph(rig.models, checkpoint("image-to-video", "tiny-svd")), two);
  matchesOneDevice(rig, four, "SDXL", tinyGraph(rig.models, checkpoint("hello", "tiny-sdxl")), two);

  sharesEachIteration(rig, four);

  Graph cached = twelveSteps(rig, checkpoint("sd35", "tiny-sd3"));
  changeModel(cached, {.type = "StepCache"});
  matchesOneDevice(rig, four, "SD 3 with a step cache", cached, "lane 2 of 2, stage 2 of 2");

  Graph graph = tinyGraph(rig.models, checkpoint("hello", "tiny-sd1"));
  changeModel(graph, {.type = "PerturbedAttentionGuidance"});
  setEverywhere(graph, {{"batch_size", 2}});
  graph.nodes.at("5").inputs["sampler_name"] = Value("dpmpp_2s_ancestral");
  graph.nodes["second"] = graph.nodes.at("5");
  graph.nodes["second"].inputs["latent_image"] = Link{"5"};
  graph.nodes["second"].inputs["denoise"] = 0.5;
  matchesOneDevice(rig, four, "SD 1, two samplers with three prompts", graph, "lane 3 of 3; idle",
                   "second");

  Graph endless = graph;
  setEverywhere(endless, {{"steps", 5000}});
  const Outcome cancelled = four.run(endless, {"5"}, [&](const Event& event) {
    if (const auto* progress = std::get_if<Progress>(&event); progress && progress->step == 1)
      four.client().cancel(progress->job);
  });
  rig.report.check(
      cancelled.report.status == JobStatus::Cancelled && cancelled.all<EngineStopped>().empty(),
      "a cancel stops every rank, and ends none");
  setEverywhere(graph, {{"seed", 9}});
  matchesOneDevice(rig, four, "after that", graph, "lane 3 of 3; idle");
  graph.nodes.at("5").inputs["model"] = Link{"1"};
  graph.nodes.at("5").inputs["cfg"] = 1.0;
  matchesOneDevice(rig, four, "with no guidance", graph, "everything; idle; idle; idle");
}

// `point` is from the middle of a run in patches.
void resumeAlone(const Rig& rig, const Graph& graph, const ResumePoint& point) {
  const auto resumed = [&](const ParallelLayout& wish) {
    RankSession one(rig, 1, wish);
    one.resumePoints = {point};
    return one.run(graph, {"5"});
  };
  const Outcome asked = resumed({.patches = 4});
  rig.report.check(asked.all<Progress>().at(0).step > 0 &&
                       approximationsIn(asked).find("stale_patches") != std::string::npos,
                   "  resumed on one device, it still records " + approximationsIn(asked));
  const Outcome exact = resumed({});
  rig.report.check(exact.all<Progress>().at(0).step == 0 && approximationsIn(exact) == "[]",
                   "  without --patches, it starts again and records nothing");
}

void stalePatches(const Rig& rig) {
  RankSession four(rig, 4, {.patches = 4});
  for (const Stand& stand : {checkpoint("sd35", "tiny-sd3"), flux("tiny-")}) {
    const Graph graph = twelveSteps(rig, stand);
    const Outcome shared = four.run(graph, {"5", "6"});
    requireDone(shared);
    const Outcome alone = aloneOf(rig, graph, {"5", "6"});
    const bool saysSo = std::ranges::any_of(shared.report.problems, [](const Problem& problem) {
      return problem.message.starts_with("Patches reused");
    });
    rig.report.check(saysSo && shared.messages().empty() &&
                         relativeError(shared.tensors.at("5"), alone.tensors.at("5")) > 1e-4 &&
                         shared.report.peakBytes <= shared.all<Forecast>().at(0).peakBytes,
                     formatted("{}, 12 steps: {}", stand.starter, rolesIn(shared)));
    rig.report.atLeast(psnr(shared.tensors.at("6"), alone.tensors.at("6")), 40,
                       "  against one device, dB");
    const Outcome cached = four.run(graph, {"6"});
    rig.report.check(cached.finished("6").cached &&
                         approximationsIn(cached).find("\"patches\":4") != std::string::npos,
                     "  and from the cache it records " + approximationsIn(cached));
    if (stand.starter == std::string_view("sd35"))
      resumeAlone(rig, graph, shared.all<ResumePoint>().at(5));
  }

  Graph large = largeSd35(rig.models);
  setEverywhere(large, {{"steps", 12}});
  const Outcome plan = four.plan(large, {.vram = 24ULL << 30, .ram = 256ULL << 30});
  requireDone(plan);
  const std::vector<DeviceForecast> devices = plan.all<Forecast>().at(0).devices;
  constexpr std::uint64_t half = 8'100'000'000;  // Of its weights, which stay in 16 bits.
  rig.report.check(devices.size() == 4, "SD 3.5 large at 1024×1024 is planned for four");
  for (const DeviceForecast& device : devices) {
    const std::uint64_t weights = device.residentBytes + device.streamedBytes;
    rig.report.check(device.peakBytes <= device.budgetBytes && weights > half / 10 * 9 &&
                         weights < half / 10 * 11,
                     formatted("  {}: {} of weights, and a peak of {}", device.role,
                               formatBytes(weights), formatBytes(device.peakBytes)));
  }
}

void survives(const Rig& rig, int ranks, RankSession::Fault fault, const std::string& how) {
  const Graph graph = twelveSteps(rig, checkpoint("sd35", "tiny-sd3"));
  const Outcome outcome = RankSession(rig, ranks, {}, fault).run(graph, {"5"});
  requireDone(outcome);
  std::vector<int> steps;
  for (const Progress& progress : outcome.all<Progress>()) steps.push_back(progress.step);
  const std::string said = outcome.messages();
  rig.report.check(said.find(formatted("(rank {}) {}", fault.rank, how)) != std::string::npos &&
                       outcome.all<EngineStopped>().size() == 1 && std::ranges::is_sorted(steps) &&
                       outcome.all<EngineReady>().back().ranks == ranks - 1,
                   said);
  rig.report.atMost(
      relativeError(outcome.tensors.at("5"), aloneOf(rig, graph, {"5"}).tensors.at("5")), 1e-4,
      "  and resumed on the rest, against one device");
}

}  // namespace

void ranks(const Rig& rig) {
  rig.report.surviving([&] { exactSplits(rig); });
  rig.report.surviving([&] { stalePatches(rig); });
  survives(rig, 4, {2, SIGKILL}, "was killed");
  survives(rig, 2, {0, SIGKILL}, "was killed");
  survives(rig, 3, {1, 0}, "hung");
  survives(rig, 2, {1, SIGSTOP}, "hung");
  survives(rig, 2, {0, SIGSTOP}, "hung");
}

}  // namespace gesso::test
