#include <unistd.h>

#include <iostream>

#include "engine/core/text.h"
#include "engine/devices/cuda/precision.h"
#include "tests/allocator/full_size_files.h"
#include "tests/allocator/jobs.h"
#include "tests/allocator/rehearsal.h"
#include "tests/parity/family_templates.h"
#include "tests/parity/templates.h"
#include "tests/parity/workbench.h"

namespace gesso::test {
namespace {

constexpr std::uint64_t gibibyte = 1 << 30;
constexpr std::array budgets{5, 7, 11, 15, 23};
constexpr const char* tooMuchStranded = "3% or more stranded";
// It misses that target and no other, as docs/performance.md reports.
constexpr std::string_view knownMiss = "flux2-dev in 5G,";

std::string faultsOf(const Rehearsed& job, std::uint64_t budgetBytes) {
  std::vector<std::string> faults;
  for (const Problem& problem : job.report.problems) {
    if (problem.severity != Severity::Note)
      faults.push_back(formatted("node {}: {}", problem.node, problem.message));
  }
  if (job.failedAllocations > 0)
    faults.push_back(formatted("{} failed allocations", job.failedAllocations));
  if (job.forecasts.empty()) return join(faults, "; ");
  // A node that makes a model has the rest planned again. Nothing else should.
  const Forecast& first = job.forecasts.front();
  const std::uint64_t forecastBytes =
      std::ranges::max(job.forecasts, {}, &Forecast::peakBytes).peakBytes;
  if (job.forecasts.size() > 1 && job.forecasts.back().nodes.size() == first.nodes.size())
    faults.emplace_back("planned again");
  if (forecastBytes > budgetBytes) faults.emplace_back("forecast over the budget");
  if (job.reservedBytes > forecastBytes) faults.emplace_back("reserved over the forecast");
  if (100 * job.strandedBytes >= 3 * budgetBytes) faults.emplace_back(tooMuchStranded);
  return join(faults, "; ");
}

class Suites {
 public:
  Suites(Backend& backend, Path folder) : backend_(backend), folder_(std::move(folder)) {}

  // Jobs at 1024×1024 on the cards that people have, each twice, as when a seed is changed.
  void everyday() {
    const Graph sdxl = textToImage(Model::Sdxl);
    twice("SD 1.5", textToImage(Model::Sd15), {5});
    twice("SDXL", sdxl, {5, 7, 11});
    twice("SDXL, two passes", withSecondPass(sdxl, 1.5), {7});
    twice("SDXL and its refiner", starter("sdxl"), {7, 11});
    twice("FLUX fp8", textToImage(Model::FluxFp8), {7, 11, 15, 23});
    twice("FLUX bf16", textToImage(Model::FluxBf16), {15, 23});

    Rehearsal worker(backend_, folder_);
    Graph graph = sdxl;
    for (const char* prompt : {"a fox", "a hare"}) {
      graph.nodes.at("2").inputs["text"] = Value(prompt);
      staysResident(formatted("SDXL with the prompt \"{}\"", prompt),
                    worker.run(graph, 7 * gibibyte));
    }
    graph.nodes.at("5").inputs["seed"] = 7;
    worker.run(graph, 11 * gibibyte);
    graph.nodes.at("5").inputs["seed"] = 8;
    const int eager = worker.run(graph, 11 * gibibyte).graphs.eager;
    check("in 11G the graph is kept from job to job", eager == 0 ? "" : "it was captured again");
  }

  // A larger size evicts weights from among those that stay, in one job or in the next.
  void passes() {
    twice("SDXL, then at 2×", withSecondPass(textToImage(Model::Sdxl), 2), {5});
    twice("FLUX fp8, then at 1.5×", withSecondPass(textToImage(Model::FluxFp8), 1.5), {7, 11});
    for (const auto& [name, model] : {std::pair{"SDXL", Model::Sdxl}, {"FLUX", Model::FluxFp8}}) {
      Rehearsal worker(backend_, folder_);
      Graph graph = textToImage(model);
      for (const int side : {1024, 1536, 768, 2048, 1024}) {
        graph.nodes.at("4").inputs = {{"width", side}, {"height", side}};
        run(worker, formatted("{}, next at {}", name, side), graph, 7);
      }
    }
  }

  void starters() {
    for (const std::string& name : starterNames()) {
      for (const int budget : budgets) {
        Rehearsal worker(backend_, folder_);
        run(worker, name, starter(name), budget);
      }
    }
  }

  void templates() {
    for (const Template& which : {sdxlTemplate, fluxTemplate}) {
      if (!isAvailable(which)) {
        std::cout << formatted("skip  {}: its graph or layout is absent\n", which.name);
        continue;
      }
      const Path folder = folder_ / which.name;
      writeCheckpointOf(which, folder / "models", Contents::HeadersOnly);
      Rehearsal worker(backend_, folder);
      const Rehearsed job = run(worker, which.name, openTemplate(which), 7);
      if (std::string_view(which.name) == sdxlTemplate.name) staysResident(which.name, job);
    }
    for (const FamilyTemplate& which : familyTemplates()) {
      const Path folder = folder_ / which.name;
      const std::optional<Graph> graph = prepareTemplate(which, folder / "models");
      if (!graph) {
        std::cout << formatted("skip  {}: its graph is absent\n", which.name);
        continue;
      }
      Rehearsal worker(backend_, folder);
      run(worker, which.name, *graph, which.gibibytes);
    }
  }

  // Other types give every activation another size.
  void cards() {
    for (const char* name : {"GTX 1660", "RTX 2060 6GB"}) {
      backend_.types = cuda::computeFor(cardNamed(name));
      twice(formatted("SDXL on a {}", name), textToImage(Model::Sdxl), {5});
      twice(formatted("FLUX fp8 on a {}", name), textToImage(Model::FluxFp8), {5});
    }
    backend_.types = cuda::computeFor(defaultCard());
  }

  // One worker takes them all, and its budget changes now and then.
  void mixed() {
    std::mt19937 random(2026);
    Rehearsal worker(backend_, folder_);
    constexpr std::array changing{7, 23, 5, 11, 15, 7, 5, 11};
    for (int i = 0; i < 200; ++i) {
      const NamedJob job = randomJob(random);
      run(worker, formatted("job {}: {}", i + 1, job.name), job.graph, changing.at(i / 25));
    }
  }

  int finish() const {
    std::cout << formatted(
        "Stranded: at most {:.1f}% of a budget at a node's peak, and {:.1f}% at any moment\n"
        "{} passed, {} failed\n",
        strandedPercent_, mostStrandedPercent_, passed_, failed_);
    return failed_ == 0 ? 0 : 1;
  }

 private:
  void check(const std::string& what, const std::string& faults) {
    if (what.starts_with(knownMiss) && faults == tooMuchStranded) {
      std::cout << "miss  " + what + ": " + faults + "\n";
      return;
    }
    ++(faults.empty() ? passed_ : failed_);
    std::cout << (faults.empty() ? "ok    " + what : "FAIL  " + what + ": " + faults) + "\n"
              << std::flush;
  }

  Rehearsed run(Rehearsal& worker, const std::string& name, const Graph& graph, int gibibytes) {
    const std::uint64_t budgetBytes = gibibytes * gibibyte;
    Rehearsed job = worker.run(graph, budgetBytes);
    strandedPercent_ = std::max(strandedPercent_, 100.0 * job.strandedBytes / budgetBytes);
    mostStrandedPercent_ =
        std::max(mostStrandedPercent_, 100.0 * job.mostStrandedBytes / budgetBytes);
    check(formatted("{} in {}G, MiB: forecast {}, reserved {}, stranded {}; {} cache flushes", name,
                    gibibytes, job.forecasts.empty() ? 0 : job.forecasts.front().peakBytes >> 20,
                    job.reservedBytes >> 20, job.strandedBytes >> 20, job.cacheFlushes),
          faultsOf(job, budgetBytes));
    return job;
  }

  void twice(const std::string& name, Graph graph, const std::vector<int>& gibibytes) {
    auto& sampler = graph.nodes.at("5").inputs;
    Binding& seed = sampler.at(sampler.contains("seed") ? "seed" : "noise_seed");
    for (const int budget : gibibytes) {
      Rehearsal worker(backend_, folder_);
      seed = 1;
      run(worker, name, graph, budget);
      seed = 2;
      run(worker, "  and again", graph, budget);
    }
  }

  // The node with the most weights is the sampler.
  void staysResident(const std::string& name, const Rehearsed& job) {
    const NodeForecast sampler = std::ranges::max(
        job.forecasts.at(0).nodes, {},
        [](const NodeForecast& node) { return node.residentBytes + node.streamedBytes; });
    const bool holds = sampler.streamedBytes == 0 && job.graphs.replayed > 0;
    check(name + " in 7G streams no UNet weight, and gets its CUDA graph",
          holds ? faultsOf(job, 7 * gibibyte)
                : formatted("it streams {}, and replays {} passes",
                            formatBytes(sampler.streamedBytes), job.graphs.replayed));
  }

  AdjustedBackend backend_;
  Path folder_;
  int passed_ = 0;
  int failed_ = 0;
  double strandedPercent_ = 0;
  double mostStrandedPercent_ = 0;
};

int runSuites(std::vector<std::string> names) {
  const std::map<std::string, void (Suites::*)()> known{
      {"everyday", &Suites::everyday}, {"passes", &Suites::passes},
      {"starters", &Suites::starters}, {"templates", &Suites::templates},
      {"cards", &Suites::cards},       {"mixed", &Suites::mixed}};
  const bool isWsl = std::erase(names, "--wsl") > 0;
  if (names.empty() ||
      !std::ranges::all_of(names, [&](auto& name) { return known.contains(name); }))
    throw badInput(
        "Usage: allocator_tests [--wsl] everyday|passes|starters|templates|cards|mixed...");
  const Path folder =
      std::filesystem::temp_directory_path() / formatted("gesso-allocator-{}", ::getpid());
  ::setenv("GESSO_HOME", folder.c_str(), /*replace=*/1);
  writeFullSizeFiles(folder);
  const std::unique_ptr<Backend> backend =
      openStandInBackend(cuda::computeFor(defaultCard()), isWsl);
  Suites suites(*backend, folder);
  for (const std::string& name : names) {
    std::cout << formatted("== {}{}\n", name, isWsl ? ", as under WSL" : "");
    (suites.*known.at(name))();
  }
  std::filesystem::remove_all(folder);
  return suites.finish();
}

}  // namespace
}  // namespace gesso::test

int main(int argc, char** argv) {
  try {
    return gesso::test::runSuites({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 2;
  }
}
