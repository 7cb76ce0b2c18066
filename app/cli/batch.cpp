#include <algorithm>
#include <set>

#include "app/cli/batch_commands.h"
#include "app/cli/commands.h"
#include "app/cli/engine_session.h"
#include "app/cli/folders.h"
#include "app/cli/graph_inputs.h"
#include "app/cli/importing.h"
#include "app/cli/readiness.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/formats/graph/merged_catalogue.h"
#include "engine/jobs/batch/batch_check.h"
#include "engine/jobs/batch/batch_run.h"
#include "engine/jobs/batch/manifest.h"
#include "engine/jobs/protocol/job_status.h"
#include "engine/library/linked_models.h"

namespace gesso::cli {
namespace {

Options withRequest(Options options, const BatchRequest& request) {
  options.operands = request.graphs;
  options.assignments = request.assignments;
  if (request.images.empty()) return options;
  const Path inputs = inputFolderFor(request, options.inputPath());
  if (options.inputFolder && inputs != options.inputPath())
    throw badInput("--images {} is not under --inputs {}. Move it there, or leave --inputs out.",
                   request.images, *options.inputFolder);
  requireImagesApart(request, options.outputPath());
  options.inputFolder = inputs;
  return options;
}

class ModelPresumedWrongly : public std::exception {};

void requireConfirmed(const Job& common, const Surroundings& surroundings) {
  if (!areConfirmed(common.presumedModels, surroundings)) throw ModelPresumedWrongly();
}

// Adds to `presumed` the models that the jobs must confirm.
std::vector<BatchGraph> graphsOf(const Options& options, const Surroundings& surroundings,
                                 std::vector<PresumedModel>& presumed, Report& report) {
  std::vector<BatchGraph> graphs;
  for (GraphInput& input : openedGraphs(options, surroundings)) {
    // What a graph lacks may be what the batch gives it.
    if (input.findings) {
      input.findings->missingModels.clear();
      input.findings->missingImages.clear();
      input.findings->lacksOnlyInBranches &= input.findings->lacksSomething();
      if (*input.findings == ImportReport()) input.findings.reset();
    }
    reportProblems(input, report);
    std::ranges::move(input.presumedModels, std::back_inserter(presumed));
    graphs.emplace_back(input.source, std::move(input.graph), surroundings.nodes);
  }
  return graphs;
}

void check(const CheckedBatch& work, const Surroundings& surroundings, Report& report) {
  const Batch& batch = work.batch;
  const Options& options = work.options;
  std::vector<BatchProblem> found = checkBatch(batch, surroundings);
  const auto problems = [&found] {
    std::vector<Problem> all;
    std::ranges::transform(found, std::back_inserter(all), &BatchProblem::problem);
    return all;
  };
  if (hasErrors(problems())) requireConfirmed(work.common, surroundings);
  ModelCatalogue downloads = surroundings.downloads;
  for (const BatchGraph& graph : batch.graphs())
    downloads = withLinkedModels(downloads, graph.graph());
  std::set<std::string> fetched;
  while (downloadMissing(problems(), downloads, surroundings.models.value(), options, fetched,
                         surroundings.stop))
    found = checkBatch(batch, surroundings);
  for (const auto& [problem, graph] : found) {
    if (graph != nullptr) {
      report.add(problem, graph->graph(), graph->source());
    } else {
      report.add(problem);
    }
    if (problem.severity == Severity::Error) report.fail(JobStatus::BadInput);
  }
  checkOutputFolder(options, report);
}

// The workers share the host, so they share its cap and its cores.
std::vector<ClientOptions> workersOf(const Options& options) {
  const std::vector<std::string> devices = options.devices();
  const int cores = options.threads.value_or(
      devices.size() > 1 ? static_cast<int>(std::thread::hardware_concurrency()) : 0);
  std::vector<ClientOptions> workers;
  workers.reserve(devices.size());
  for (const std::string& device : devices) {
    workers.push_back(
        {.device = device,
         .threads = cores == 0 ? 0 : std::max(cores / static_cast<int>(devices.size()), 1),
         .caps = {options.caps.vram, options.caps.ram / devices.size()},
         .tuning = options.tuning,
         .waitsForRoom = options.engine().waitsForRoom});
  }
  return workers;
}

void runHere(const CheckedBatch& work, Journal& journal, const Surroundings& surroundings,
             Report& report) {
  const Shard shard = work.options.batch.shard;
  std::optional<BatchProgress> progress;
  const auto start = [&](std::size_t jobs) {
    progress.reset();
    const std::size_t done = work.batch.jobsOf(shard).size() - jobs;
    say(done == 0 ? counted(jobs, "job") + "."
                  : formatted("{} to do, and {} already done.", counted(jobs, "job"), done));
    progress.emplace(jobs, journal.outputFolder(), report);
  };
  std::set<std::string> warnings;
  const auto warn = [&](const Problem& warning, const BatchJob* job) {
    constexpr std::size_t mostWarnings = 50;
    if (warnings.size() == mostWarnings || !warnings.insert(warning.message).second) return;
    progress->clear();
    if (job == nullptr) return report.add(warning);
    const BatchGraph& graph = work.batch.sourceOf(job->index);
    report.add(warning, graph.graph(), formatted("{}, job {}", graph.source(), job->index + 1));
  };
  const auto wait = [&](const std::string& why) {
    if (progress) progress->clear();
    say(why);
  };
  runBatch(work.batch, journal,
           {.workers = workersOf(work.options),
            .common = work.common,
            .shard = shard,
            .stop = work.stop,
            .waiting = wait,
            .starting = start,
            .failing = [&] { requireConfirmed(work.common, surroundings); },
            .ended = [&](const JobRecord& record) { progress->show(record); },
            .warned = warn});
  requireConfirmed(work.common, surroundings);
}

// Of this run's shard, whoever did its jobs and whenever.
void summarise(const CheckedBatch& work, Journal& journal, bool ranToItsEnd, Report& report) {
  journal.refresh();
  std::vector<BatchJob> jobs;
  std::ranges::copy(work.batch.jobsOf(work.options.batch.shard), std::back_inserter(jobs));
  std::ranges::sort(jobs, {}, &BatchJob::index);
  std::vector<std::string> outputs;
  std::size_t done = 0;
  std::size_t failed = 0;
  std::uint64_t peakBytes = 0;
  for (const BatchJob& job : jobs) {
    const JobRecord* record = journal.resultOf(job);
    if (const JobRecord* failure = record == nullptr ? journal.failureOf(job) : nullptr) {
      ++failed;
      report.fail(statusNamed(failure->status));
    }
    if (record == nullptr) continue;
    ++done;
    peakBytes = std::max(peakBytes, record->peakBytes);
    for (const std::string& output : record->outputs)
      outputs.push_back(journal.outputFolder() / output);
  }
  const std::size_t waiting = jobs.size() - done - failed;
  if (waiting > 0) report.fail(JobStatus::Failed);
  if (waiting > 0 && failed == 0 && ranToItsEnd)
    say("A file that finished jobs had read changed while the batch ran.");
  report.set("outputs", outputs);
  report.set("memory", {{"peak", peakBytes}});
  report.set("batch",
             {{"jobs", jobs.size()}, {"done", done}, {"failed", failed}, {"waiting", waiting}});
  say(formatted("{} of {} done{}.{}", done, counted(jobs.size(), "job"),
                failed > 0 ? formatted(", {} failed", failed) : "",
                done < jobs.size() ? " The same command does the rest." : ""));
  try {
    const Path manifest = writeManifest(work.batch, journal);
    report.set("manifest", manifest.string());
    say("The manifest is " + manifest.string());
  } catch (const Error& error) {
    report.add({.message = error.what()});
    report.fail(JobStatus::Failed);
  }
}

void checkAndRun(const Options& options, const BatchRequest& request,
                 const Surroundings& surroundings, Report& report) {
  const ModelFolders& folders = surroundings.models.value();
  Job common = jobFor({}, folders, {});
  common.inputFolder = surroundings.inputFolder;
  std::vector<BatchGraph> graphs = graphsOf(options, surroundings, common.presumedModels, report);
  if (report.failed()) return;
  const Batch batch(request, std::move(graphs), surroundings.inputFolder,
                    surroundings.mayApproximate);
  const CheckedBatch work{options, request, batch, common, surroundings.stop};
  check(work, surroundings, report);
  if (report.failed()) return;

  Journal journal(options.outputPath(), {folders, surroundings.inputFolder}, batch);
  if (options.batch.isDryRun) return listBatch(work, journal, report);
  bool ranToItsEnd = false;
  try {
    if (options.batch.usesSlurm) {
      submitToSlurm(work, journal, report);
    } else {
      runHere(work, journal, surroundings, report);
      ranToItsEnd = !work.stop.stop_requested();
    }
  } catch (const Cancelled&) {
    say("Interrupted.");
    report.fail(JobStatus::Cancelled);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::BadInput) throw;
    report.add({.message = error.what()});
    report.fail(JobStatus::Failed);
  }
  summarise(work, journal, ranToItsEnd, report);
}

}  // namespace

void renderBatch(const Options& given, Report& report, const std::stop_token& stop) {
  report.set("outputs", OrderedJson::array());
  if (given.traceFile) throw badInput("--trace follows single graphs, not a batch. Leave it out.");
  BatchRequest request = given.batch.request;
  request.graphs = given.operands;
  request.assignments = given.assignments;
  request = withFilesRead(std::move(request));
  const Options options = withRequest(given, request);
  const ModelFolders folders = modelFoldersOf(options, report);
  Surroundings surroundings = surroundingsOf(options, installedNodeCatalogue(), &folders, stop);
  try {
    checkAndRun(options, request, surroundings, report);
  } catch (const ModelPresumedWrongly&) {
    for (const std::string& source : options.operands) report.retract(source);
    surroundings.hashing = Hashing::Always;
    checkAndRun(options, request, surroundings, report);
  }
}

}  // namespace gesso::cli
