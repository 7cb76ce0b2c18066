#include "engine/graph/spec_faults.h"

#include <algorithm>
#include <set>

#include "engine/core/format.h"
#include "engine/core/text.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/subgraphs.h"

namespace gesso {
namespace {

bool kindSuitsRole(const InputSpec& input) {
  switch (input.role) {
    case Role::Width:
    case Role::Height:
    case Role::BatchSize:
    case Role::Steps:
      return input.kind == InputKind::Integer;
    case Role::Metadata:
    case Role::Accumulates:
      return input.kind == InputKind::Boolean;
    case Role::Prompt:
    case Role::InputFolder:
      return input.kind == InputKind::Text;
    case Role::LatentFile:
      return input.kind == InputKind::ImageName;
    case Role::Carried:
    case Role::Gathered:
      return input.kind == InputKind::Socket;
    default:
      return true;
  }
}

const char* faultOfDeclaredInput(const NodeSpec& spec, const InputSpec& input) {
  if (input.name.empty() || input.type.empty()) return "needs a name and a type";
  const InputSpec& first = *spec.input(input.name);
  if (first.shownFor.empty() != input.shownFor.empty()) return "is declared twice";
  if (first.kind != input.kind || first.type != input.type)
    return "has another type under another choice";
  const InputSpec* menu = menuOf(spec, input);
  if (!input.shownFor.empty() &&
      (menu == nullptr || menu >= &input ||
       std::ranges::find(menu->choices, input.shownFor) == menu->choices.end()))
    return "is shown for a choice that no menu before it has";
  if (!kindSuitsRole(input)) return "has a role that does not suit its kind";
  if (input.kind == InputKind::Choice && input.choices.empty()) return "has no choices";
  if (input.kind == InputKind::ModelName && input.modelFolder.empty()) return "has no folder";
  if (input.minimum > input.maximum) return "has a minimum above its maximum";
  return nullptr;
}

const char* faultOfTraits(const NodeSpec& spec) {
  const NodeTraits& traits = spec.traits;
  if (!traits.passes.empty() && (spec.input(traits.passes) == nullptr || spec.outputs.size() != 1))
    return "A node that passes an input on needs that input, and one output.";
  if (traits.saves != Saves::Nothing && !spec.isOutput)
    return "A node that saves must be an output node.";
  if (spec.isSwitch()) {
    const InputSpec* selector = spec.input(traits.selector);
    if (selector == nullptr || selector->kind == InputKind::Socket || selector->isLazy)
      return "A switch's selector must be one of its values, and not lazy.";
    if (spec.outputs.size() != 1 || spec.isOutput || traits.loop != LoopPart::None)
      return "A switch has one output, and is neither an output node nor part of a loop.";
  }
  if (traits.loop == LoopPart::Start &&
      (!traits.takesLists || spec.outputs.empty() || spec.outputs.front().role == Role::Carried))
    return "A loop's start takes lists, and its first output has an item for each iteration.";
  if (traits.loop == LoopPart::End && (spec.outputs.size() != 1 || spec.isOutput))
    return "A loop's end has one output, and is no output node.";
  return nullptr;
}

}  // namespace

std::optional<std::string> faultOf(const NodeSpec& spec) {
  if (spec.id.empty() || spec.id.starts_with(subgraphType("")))
    return formatted("Its id must not be empty, or start with {}.", inQuotes(subgraphType("")));
  std::set<std::pair<std::string_view, std::string_view>> declared;
  for (const InputSpec& input : spec.inputs) {
    const char* fault = declared.emplace(input.name, input.shownFor).second
                            ? faultOfDeclaredInput(spec, input)
                            : "is declared twice";
    if (fault != nullptr) return formatted("Its input {} {}.", inQuotes(input.name), fault);
  }
  if (const char* fault = faultOfTraits(spec)) return fault;
  return std::nullopt;
}

}  // namespace gesso
