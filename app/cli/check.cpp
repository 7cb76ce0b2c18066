#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/folders.h"
#include "app/cli/graph_inputs.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/formats/node_catalogue_file.h"

namespace gesso::cli {
namespace {

std::string verdictOn(const GraphInput& input) {
  const auto errors = static_cast<std::size_t>(
      std::ranges::count(input.problems, Severity::Error, &Problem::severity));
  const std::size_t warnings = input.problems.size() - errors;
  const std::string verdict =
      errors > 0 ? counted(errors, "error") : "valid, " + counted(input.graph.nodes.size(), "node");
  return warnings > 0 ? verdict + ", " + counted(warnings, "warning") : verdict;
}

}  // namespace

void check(const Options& options, Report& report) {
  const ModelFolders folders =
      options.skipModels ? ModelFolders() : modelFoldersOf(options, report);
  for (const GraphInput& input :
       checkedGraphs(options, builtinNodeCatalogue(), options.skipModels ? nullptr : &folders)) {
    reportProblems(input, report);
    report.print(input.source + ": " + verdictOn(input));
  }
}

}  // namespace gesso::cli
