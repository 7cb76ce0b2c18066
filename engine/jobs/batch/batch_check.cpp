#include "engine/jobs/batch/batch_check.h"

#include <algorithm>
#include <set>

#include "engine/check/check.h"
#include "engine/core/text.h"
#include "engine/formats/metadata/image_file.h"
#include "engine/graph/coerce.h"
#include "engine/graph/flatten.h"
#include "engine/interop/relinking/file_uses.h"
#include "engine/library/input_folder.h"

namespace gesso {
namespace {

constexpr std::size_t mostErrors = 40;

class BatchCheck {
 public:
  BatchCheck(const Batch& batch, const Surroundings& surroundings)
      : batch_(batch), here_(surroundings) {}

  std::vector<BatchProblem> run() {
    for (std::size_t index = 0; index < batch_.jobs().size(); index += batch_.seedCount()) {
      here_.throwIfStopped();
      const std::vector<Batch::Cell> cells = batch_.cellsOf(index);
      bool isSound = true;
      for (const Batch::Cell& cell : cells) isSound = checkCell(index, cell) && isSound;
      if (isSound) checkGraphOf(index, cells);
      if (errors_ < mostErrors) continue;
      problems_.push_back({{.message = "There may be more errors. Correct these first."}});
      break;
    }
    return std::move(problems_);
  }

 private:
  void add(Problem problem, const BatchGraph* graph) {
    if (!said_.emplace(graph, problem.node, problem.message).second) return;
    if (problem.severity == Severity::Error) ++errors_;
    problems_.push_back({std::move(problem), graph});
  }

  void blame(const Batch::Cell& cell, const std::string& message,
             const std::string& download = "") {
    add({.message = cell.table->placeOf(*cell.row, cell.column) + ": " + message,
         .download = download},
        nullptr);
  }

  void requireUsable(const InputSpec& spec, const std::string& text) {
    if (spec.kind == InputKind::Seed && lowerAscii(text).find("e+") != std::string::npos)
      throw badInput(
          "{} has lost digits, as spreadsheets do to long numbers. Format the column as text.",
          inQuotes(text));
    const Value value = coerce(spec, text);
    if (spec.kind != InputKind::ImageName || value == Value("") || images_.contains(text)) return;
    const Path path = requireImage(here_.inputFolder, value.asText());
    if (spec.role != Role::LatentFile) imageFormatOf(path);
    images_.insert(text);
  }

  // Whether a switch leaves out all that reads this picture.
  bool isInUnusedBranch(std::size_t index, const std::string& picture) const {
    FlatGraph flat = flatten(batch_.graphOf(index), here_.nodes);
    return !flat.unchosen.empty() &&
           std::ranges::count(fileUses(flat.graph, here_.nodes), picture, &FileUse::name) == 0;
  }

  bool checkCell(std::size_t index, const Batch::Cell& cell) {
    const BatchGraph& graph = batch_.sourceOf(index);
    const std::optional<std::string>& text = cell.row->cells[cell.column];
    try {
      for (const std::size_t slot : *cell.targets) {
        if (text) requireUsable(graph.allSlots()[slot].spec, *text);
      }
      return true;
    } catch (const Error& error) {
      const InputSpec& spec = graph.allSlots()[cell.targets->front()].spec;
      if (spec.kind == InputKind::ImageName && isInUnusedBranch(index, *text)) return true;
      blame(cell, error.what());
      return false;
    }
  }

  // Checks the graph once for each combination of models, of flags, which may drive switches, and
  // of empty cells.
  void checkGraphOf(std::size_t index, const std::vector<Batch::Cell>& cells) {
    const BatchGraph& graph = batch_.sourceOf(index);
    std::string kind;
    for (const Batch::Cell& cell : cells) {
      const std::optional<std::string>& text = cell.row->cells[cell.column];
      if (cell.targets->empty()) continue;
      const InputKind input = graph.allSlots()[cell.targets->front()].spec.kind;
      const bool counts = input == InputKind::ModelName || input == InputKind::Boolean;
      kind += text ? (counts ? *text : "") + '\n' : std::string(1, '\0');
    }
    if (!checked_.emplace(&graph, kind).second) return;
    for (const Problem& problem :
         checkGraph(batch_.graphOf(index), here_.nodes, here_.models.value(), here_.downloads, {},
                    here_.inputFolder)) {
      const auto cause = std::ranges::find_if(cells, [&](const Batch::Cell& cell) {
        return cell.row->cells[cell.column] &&
               std::ranges::any_of(*cell.targets, [&](std::size_t slot) {
                 return graph.allSlots()[slot].input == InputRef{problem.node, problem.input};
               });
      });
      if (cause != cells.end() && problem.severity == Severity::Error) {
        blame(*cause, problem.message, problem.download);
      } else if (problem.severity != Severity::Note) {
        add(problem, &graph);
      }
    }
  }

  const Batch& batch_;
  const Surroundings& here_;
  std::vector<BatchProblem> problems_;
  std::size_t errors_ = 0;
  std::set<std::tuple<const BatchGraph*, NodeId, std::string>> said_;
  std::set<std::pair<const BatchGraph*, std::string>> checked_;
  std::set<std::string> images_;
};

}  // namespace

std::vector<BatchProblem> checkBatch(const Batch& batch, const Surroundings& surroundings) {
  return BatchCheck(batch, surroundings).run();
}

}  // namespace gesso
