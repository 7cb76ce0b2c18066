#include "app/cli/graph_inputs.h"

#include <algorithm>

#include "app/cli/importing.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/graph/assignment.h"
#include "engine/graph/validate.h"

namespace gesso::cli {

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
    finishImport(imported, surroundings);
    if (imported.isWorthReporting()) input.findings = imported.report;
    input.graph = std::move(imported.graph);
    input.wasRead = true;
  }
  return inputs;
}

std::vector<GraphInput> checkedGraphs(const Options& options, const NodeCatalogue& nodes,
                                      const ModelFolders* folders, const std::stop_token& stop) {
  const Surroundings surroundings = surroundingsOf(options, nodes, folders, stop);
  std::vector<GraphInput> inputs = openedGraphs(options, surroundings);
  for (GraphInput& input : inputs) {
    if (!input.wasRead) continue;
    const std::vector<Problem> found =
        folders != nullptr ? checkGraph(input.graph, nodes, *folders, surroundings.downloads, {},
                                        options.inputPath())
                           : validate(input.graph, nodes);
    input.problems.insert(input.problems.end(), found.begin(), found.end());
  }
  return inputs;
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
