#include "app/cli/graph_inputs.h"

#include <algorithm>

#include "app/cli/importing.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/graph/assignment.h"
#include "engine/graph/validate.h"
#include "engine/interop/relinking/model_hashes.h"

namespace gesso::cli {
namespace {

void relinkInto(GraphInput& input, ImportedGraph imported, const Surroundings& surroundings) {
  if (surroundings.hashing == Hashing::BesideTheRun) input.unlinked = imported;
  finishImport(imported, surroundings);
  input.findings = imported.isWorthReporting() ? std::optional(imported.report) : std::nullopt;
  input.graph = std::move(imported.graph);
  input.presumedModels = std::move(imported.presumedModels);
  if (input.presumedModels.empty()) input.unlinked.reset();
}

std::vector<Problem> problemsOf(const Graph& graph, const Surroundings& surroundings) {
  if (!surroundings.models) return validate(graph, surroundings.nodes);
  return checkGraph(graph, surroundings.nodes, *surroundings.models, surroundings.downloads, {},
                    surroundings.inputFolder);
}

}  // namespace

std::vector<GraphInput> openedGraphs(const Options& options, const Surroundings& surroundings) {
  std::vector<GraphInput> inputs;
  for (const std::string& source : options.operands) {
    GraphInput& input = inputs.emplace_back(GraphInput{.source = source});
    ImportedGraph imported;
    try {
      imported = beginImport(readFile(source, largestGraphFileBytes), source, surroundings);
    } catch (const Error& error) {
      input.problems.push_back({.message = error.what()});
      continue;
    }
    for (const std::string& assignment : options.assignments) {
      try {
        assign(imported.graph, surroundings.nodes, assignment);
      } catch (const Error& error) {
        input.problems.push_back({.message = formatted("--set: {}", error.what())});
      }
    }
    relinkInto(input, std::move(imported), surroundings);
    input.wasRead = true;
    input.wasOpenedWhole = input.problems.empty();
  }
  return inputs;
}

std::vector<GraphInput> checkedGraphs(const Options& options, const NodeCatalogue& nodes,
                                      const ModelFolders* folders, const std::stop_token& stop) {
  const Surroundings surroundings = surroundingsOf(options, nodes, folders, stop);
  std::vector<GraphInput> inputs = openedGraphs(options, surroundings);
  for (GraphInput& input : inputs) {
    if (!input.wasRead) continue;
    std::ranges::move(problemsOf(input.graph, surroundings), std::back_inserter(input.problems));
    // The fault may lie with a model that has only the right name.
    if (input.wasOpenedWhole && hasErrors(input.problems))
      relinkIfPresumedWrongly(input, surroundings);
  }
  return inputs;
}

bool areConfirmed(const std::vector<PresumedModel>& models, const Surroundings& surroundings) {
  const auto wrong = std::ranges::find_if_not(models, [&](const PresumedModel& model) {
    return isConfirmed(model, surroundings.progressOf(model.path));
  });
  if (wrong == models.end()) return true;
  say(wrong->path + " does not have the recorded hash. Looking for the model that does.");
  return false;
}

bool relinkIfPresumedWrongly(GraphInput& input, Surroundings surroundings) {
  if (areConfirmed(input.presumedModels, surroundings)) return false;
  surroundings.hashing = Hashing::Always;
  relinkInto(input, input.unlinked.value(), surroundings);
  input.problems = problemsOf(input.graph, surroundings);
  return true;
}

void reportProblems(const GraphInput& input, Report& report) {
  if (input.findings) reportImport(input.source, *input.findings, input.graph, report);
  for (const Problem& problem : input.problems) report.add(problem, input.graph, input.source);
  if (hasErrors(input.problems)) report.fail(JobStatus::BadInput);
}

void reportOutcome(const GraphInput& input, const JobFinished& result, Report& report) {
  for (const Problem& problem : result.problems) {
    // The worker validates too, and so repeats the warnings.
    if (std::ranges::find(input.problems, problem) == input.problems.end())
      report.add(problem, input.graph, input.source);
  }
  if (result.status == JobStatus::Cancelled) throw Cancelled();
  if (result.status != JobStatus::Done) report.fail(result.status);
}

}  // namespace gesso::cli
