#include <algorithm>
#include <limits>
#include <map>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/core/text.h"
#include "engine/formats/graph/merged_catalogue.h"
#include "engine/formats/graph/node_catalogue_file.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/growing_inputs.h"
#include "engine/graph/input_forms.h"
#include "engine/graph/socket_types.h"

namespace gesso::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string allowedValues(const InputSpec& input) {
  switch (input.kind) {
    case InputKind::Socket:
      return (input.type == anyType ? "any" : describeType(input.type)) + " link";
    case InputKind::Integer:
    case InputKind::Real:
      return formatted("{} from {} to {}{}{}",
                       input.kind == InputKind::Integer ? "whole number" : "number", input.minimum,
                       input.maximum, input.unit.empty() ? "" : " ", input.unit);
    case InputKind::Seed:
      return formatted("whole number from 0 to {}", std::numeric_limits<std::uint64_t>::max());
    case InputKind::Boolean:
      return "true or false";
    case InputKind::Choice:
      return join(input.choices, " | ");
    case InputKind::ImageName:
      return "an image under the inputs folder";
    case InputKind::ModelName:
      return "a model under " + input.modelFolder + "/";
    case InputKind::Text:
      break;
  }
  return holdsJson(input) ? "JSON" : "text";
}

void printReference(const NodeSpec& spec, Report& report) {
  report.print(formatted("{} ({}, in {})", spec.id, spec.title, spec.category));
  report.print(spec.summary);
  Rows inputs;
  const auto isRequired = [&](const std::string& name) { return !spec.input(name)->optional; };
  for (const InputSpec& input : spec.inputs) {
    if (isDormant(spec, input, isRequired)) continue;
    const std::string initial = input.kind == InputKind::Socket ? "" : input.initial.toString();
    inputs.push_back({input.name, input.tooltip});
    std::string allowed = allowedValues(input) + (initial.empty() ? "" : "; default " + initial);
    if (const InputSpec* menu = menuOf(spec, input))
      allowed += formatted("; only if {} is {}", menu->name, input.shownFor);
    inputs.push_back({"", allowed});
  }
  Rows outputs;
  for (const OutputSpec& output : spec.outputs) {
    outputs.push_back({std::to_string(outputs.size()), output.type + (output.isList ? " list" : ""),
                       output.tooltip});
  }
  for (const auto& [heading, rows] : {std::pair{"Inputs", inputs}, {"Outputs", outputs}}) {
    if (rows.empty()) continue;
    report.print("");
    report.print(heading);
    report.print(tabulate(rows));
  }
}

void printIndex(const NodeCatalogue& nodes, Report& report) {
  std::map<std::string, Rows> categories;
  for (const NodeSpec& spec : nodes.specs())
    categories[spec.category].push_back({spec.id, spec.summary});
  for (const auto& [category, rows] : categories) {
    report.print(category);
    report.print(tabulate(rows));
  }
  report.print("");
  report.print("`gesso nodes TYPE` shows a node's inputs and outputs.");
}

NodeSpec findSpec(const NodeCatalogue& nodes, const std::string& name) {
  const auto found = std::ranges::find_if(nodes.specs(), [&](const NodeSpec& spec) {
    return lowerAscii(spec.id) == lowerAscii(name) || lowerAscii(spec.title) == lowerAscii(name);
  });
  if (found != nodes.specs().end()) return *found;
  throw badInput("Gesso has no node of type {}.{} `gesso nodes` lists the types.", inQuotes(name),
                 didYouMean(name, nodes.ids()));
}

}  // namespace

void describeNodes(const Options& options, Report& report) {
  NodeCatalogue nodes = installedNodeCatalogue();
  for (const std::string& fault : installedCatalogue().faults) report.warn(fault);
  if (options.operands.empty()) {
    printIndex(nodes, report);
  } else {
    nodes = NodeCatalogue({findSpec(nodes, options.operands.front())});
    printReference(nodes.specs().front(), report);
  }
  report.set("nodes", OrderedJson::parse(serializeNodeCatalogue(nodes)).at("nodes"));
}

}  // namespace gesso::cli
