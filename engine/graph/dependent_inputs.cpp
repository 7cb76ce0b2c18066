#include "engine/graph/dependent_inputs.h"

#include <algorithm>

#include "engine/core/text.h"

namespace gesso {
namespace {

// As coerce() reads a choice.
bool isSameChoice(const Value& value, const std::string& choice) {
  return lowerAscii(trimmed(value.toString())) == lowerAscii(choice);
}

// While a menu is linked, the declaration of a name that counts is the first to offer its value.
bool isFirstToOffer(const NodeSpec& spec, const InputSpec& input, const Node& node) {
  for (const InputSpec& other : spec.inputs) {
    const auto isOffered = [&](const std::string& choice) {
      return isSameChoice(node.value(other), choice);
    };
    if (other.name == input.name && std::ranges::any_of(other.choices, isOffered))
      return other.shownFor == input.shownFor;
  }
  return spec.input(input.name)->shownFor == input.shownFor;
}

}  // namespace

const InputSpec* menuOf(const NodeSpec& spec, const InputSpec& input) {
  if (input.shownFor.empty()) return nullptr;
  return spec.input(std::string_view(input.name).substr(0, input.name.rfind('.')));
}

bool isChosen(const NodeSpec& spec, const InputSpec& input, const Node& node) {
  const InputSpec* menu = menuOf(spec, input);
  if (menu == nullptr) return true;
  if (!isChosen(spec, *menu, node)) return false;
  if (node.link(menu->name) == nullptr) return isSameChoice(node.value(*menu), input.shownFor);
  return (input.kind != InputKind::Socket || node.inputs.contains(input.name)) &&
         isFirstToOffer(spec, input, node);
}

const InputSpec* inputOf(const NodeSpec& spec, std::string_view name, const Node& node) {
  for (const InputSpec& input : spec.inputs) {
    if (input.name == name && isChosen(spec, input, node)) return &input;
  }
  return spec.input(name);
}

std::vector<std::string> choicesOf(const NodeSpec& spec, const InputSpec& input, const Node& node) {
  if (input.choicesFrom.empty()) return input.choices;
  std::vector<std::string> choices;
  for (const InputSpec& option : spec.inputs) {
    if (option.growingGroup != input.choicesFrom) continue;
    if (std::string text = node.value(option).toString(); !text.empty())
      choices.push_back(std::move(text));
  }
  return choices;
}

}  // namespace gesso
