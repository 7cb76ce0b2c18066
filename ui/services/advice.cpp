#include "ui/services/advice.h"

#include <QDir>
#include <algorithm>
#include <array>

#include "engine/core/text.h"
#include "ui/document/qt_text.h"
#include "ui/document/value_holder.h"

namespace gesso::ui {
namespace {

std::string studioWording(const Problem& problem) {
  if (problem.severity == Severity::Error && !problem.download.empty())
    return "Not downloaded yet. Download it above, or choose another.";
  constexpr auto phrases = std::to_array<std::pair<const char*, const char*>>(
      {{"--models DIR", "File → Add Models Folder"},
       {" Get it with --download-linked, or choose another.", ""},
       {"Replace or remove it; `gesso nodes` lists the types.", "Replace, bypass or remove it."},
       {", or name its folder with --inputs DIR", ", or drop it on this node"},
       {"; --inputs DIR moves the inputs folder", ""},
       {"; --out DIR moves the output folder", ""},
       {"budget (--vram ", "budget in the Memory panel (GPU: "},
       {"budget (--ram ", "budget in the Memory panel (host: "},
       {"M --ram ", "M, host: "}});
  std::string message = problem.message;
  // The value's own list shows a long one better.
  constexpr std::size_t longestList = 100;
  if (const auto list = message.find("Choose one of: ");
      list != std::string::npos && message.size() - list > longestList)
    message = message.substr(0, list) + "Choose another.";
  for (const auto& [from, to] : phrases) message = replaceAll(std::move(message), from, to);
  return replaceAll(std::move(message), " " + QDir::homePath().toStdString() + "/", " ~/");
}

std::string pickerFor(const Document& document, const Problem& problem) {
  const Node* node = findFlat(document.root(), problem.node).node;
  const NodeSpec* spec = node != nullptr ? document.catalogue().find(node->type) : nullptr;
  const InputSpec* input = spec != nullptr ? spec->input(problem.input) : nullptr;
  if (input == nullptr) return {};
  if (input->kind == InputKind::Socket)
    return problem.severity == Severity::Error ? "Connect " + input->name + "…" : "";
  if (node->link(input->name) != nullptr || node->value(*input) == Value("")) return {};
  if (input->kind == InputKind::ModelName) return "Choose another model…";
  return input->kind == InputKind::ImageName ? "Choose another image…" : "";
}

}  // namespace

Problem advised(const Document& document, Problem problem) {
  problem.message = studioWording(problem);
  const bool canApply = std::ranges::all_of(problem.remedy.settings, [&](const Setting& setting) {
    return holderOfValue(document.root(), setting.input).has_value();
  });
  if (problem.remedy.label.empty() || !canApply) problem.remedy = {pickerFor(document, problem)};
  return problem;
}

Problem inOpenGraph(const Document& document, Problem problem) {
  const NodeId holder = document.holderOf(problem.node);
  NodePath path = findFlat(document.root(), problem.node).path;
  std::string input = problem.input;
  while (!holder.empty() && path.size() > document.trail().size() + 1) {
    const NodeId inner = path.back();
    path.pop_back();
    input = exposedName(graphAt(document.root(), path), {inner, input});
  }
  if (!holder.empty() && input.empty() && document.flatId(holder) != problem.node) {
    const std::string title = titleOf(document, problem.node).section(" › ", -1).toStdString();
    problem.message = "In " + title + (problem.input.empty() ? "" : ", " + problem.input) + ": " +
                      problem.message;
    if (problem.remedy.settings.empty()) problem.remedy = {};
  }
  problem.node = holder;
  problem.input = input;
  return problem;
}

QString titleOf(const Document& document, const NodeId& flatId) {
  const NodePath path = findFlat(document.root(), flatId).path;
  QStringList titles;
  for (std::size_t depth = 0; depth < path.size(); ++depth) {
    const Node& node = graphAt(document.root(), std::span(path).first(depth)).nodes.at(path[depth]);
    const NodeSpec* spec = document.catalogue().find(node.type);
    const std::string& usual = spec != nullptr ? spec->title : node.type;
    titles << toQt(node.title.empty() ? usual : node.title);
  }
  return titles.join(" › ");
}

}  // namespace gesso::ui
