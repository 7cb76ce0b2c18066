#include "app/cli/commands.h"
#include "app/cli/folders.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/formats/graph_file.h"
#include "engine/formats/node_catalogue_file.h"
#include "engine/graph/assignment.h"
#include "engine/library/wildcards.h"

namespace gesso::cli {
namespace {

GraphFormat formatNamed(const std::string& name) {
  if (name == "gesso") return GraphFormat::Gesso;
  return name == "comfy" ? GraphFormat::ComfyWorkflow : GraphFormat::ComfyPrompt;
}

void save(const Path& path, const std::string& text, bool mayReplace) {
  std::error_code unreadable;
  if (!path.has_filename() || std::filesystem::is_directory(path, unreadable))
    throw badInput("{} is a folder. Name the file to write.", path.string());
  if (mayReplace) return writeFileAtomically(path, text);
  const auto onlyName = [&](int attempt) {
    if (attempt == 0) return path.filename().string();
    throw badInput("{} exists. Name another file, or add --force to replace it.", path.string());
  };
  writeNewFile(path.parent_path(), onlyName, text);
}

}  // namespace

void convert(const Options& options, Report& report) {
  const std::string& source = options.operands.front();
  const ConvertOptions& wanted = options.convert;
  const NodeCatalogue catalogue = builtinNodeCatalogue();
  OpenedGraph opened = openGraphFile(source, catalogue);
  for (const std::string& assignment : options.assignments)
    assign(opened.graph, catalogue, assignment);

  std::optional<ModelFolders> folders;
  const auto wildcards = [&](const std::string& name) {
    if (!folders) folders = modelFoldersOf(options, report);
    auto text = readWildcard(*folders, name);
    if (!text)
      report.warn(
          formatted("There is no wildcard file {}.txt, so its name stays in the prompt.", name));
    return text;
  };
  const WrittenGraph written =
      writeGraph(opened.graph, formatNamed(wanted.format), catalogue, wildcards);
  save(wanted.output, written.text, wanted.mayReplace);

  opened.notes.insert(opened.notes.end(), written.notes.begin(), written.notes.end());
  for (const auto& [likeness, node, message] : opened.notes) {
    const Problem problem{.severity = Severity::Warning, .node = node, .message = message};
    if (likeness == Likeness::Exact) {
      say("note: " + describeProblem(opened.graph, problem));
    } else {
      report.add(problem, opened.graph, source);
    }
  }
  report.print(wanted.output);
  report.set("outputs", OrderedJson::array({wanted.output}));
}

}  // namespace gesso::cli
