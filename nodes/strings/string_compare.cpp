#include "engine/text/unicode.h"
#include "nodes/strings/string_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Text> text{.name = "string", .tooltip = "The text to look in.", .multiline = true};
constexpr Input<Text> wanted{
    .name = "substring", .tooltip = "The text to look for.", .multiline = true};
constexpr Input<Text> first{.name = "string_a", .tooltip = "The text to test.", .multiline = true};
constexpr Input<Text> second{
    .name = "string_b", .tooltip = "The text to compare it with.", .multiline = true};
constexpr Input<Choice> mode{
    .name = "mode",
    .tooltip = "What string_b must be of string_a: its start, its end or all of it.",
    .among = "Starts With|Ends With|Equal"};
constexpr Input<bool> caseMatters{.name = "case_sensitive",
                                  .tooltip = "Whether capitals differ from small letters.",
                                  .initial = true};
constexpr Output<bool> found{.name = "contains", .tooltip = "Whether it is there."};
constexpr Output<bool> holds{.name = "BOOLEAN", .tooltip = "Whether the comparison holds."};

std::string compared(const NodeCall& call, const Input<Text>& input) {
  return call.get(caseMatters) ? call.get(input) : lowerCased(call.get(input));
}

void contains(RunContext& /*run*/, NodeCall& call) {
  call.set(found, compared(call, text).find(compared(call, wanted)) != std::string::npos);
}

void compare(RunContext& /*run*/, NodeCall& call) {
  const std::string a = compared(call, first);
  const std::string b = compared(call, second);
  const std::string& test = call.get(mode);
  call.set(holds, test == "Equal"       ? a == b
                  : test == "Ends With" ? a.ends_with(b)
                                        : a.starts_with(b));
}

}  // namespace

NodeType stringContains() {
  return {{.id = "StringContains",
           .title = "Contains",
           .summary = "Says whether one text is inside another.",
           .inputs = {text, wanted, caseMatters},
           .outputs = {found}},
          contains};
}

NodeType stringCompare() {
  return {{.id = "StringCompare",
           .title = "Compare",
           .summary = "Compares two texts.",
           .inputs = {first, second, mode, caseMatters},
           .outputs = {holds}},
          compare};
}

}  // namespace gesso::nodes
