#include "engine/text/regex.h"
#include "engine/text/python_strings.h"
#include "nodes/strings/string_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Text> text{.name = "string", .tooltip = "The text to search.", .multiline = true};
constexpr Input<Text> pattern{.name = "regex_pattern",
                              .tooltip = "A regular expression, in Python's syntax.",
                              .multiline = true};
constexpr Input<bool> ignoresCase{.name = "case_insensitive",
                                  .tooltip = "Takes capitals and small letters as the same.",
                                  .initial = true};
constexpr Input<bool> multiline{.name = "multiline",
                                .tooltip = "Lets ^ and $ match on every line."};
constexpr Input<bool> dotAll{.name = "dotall", .tooltip = "Lets a dot match a line break."};
constexpr Input<Choice> mode{.name = "mode",
                             .tooltip =
                                 "What to give. Several results come one to a line. All Matches "
                                 "gives group 1 if the pattern has groups.",
                             .among = "First Match|All Matches|First Group|All Groups"};
constexpr Input<int> groupIndex{
    .name = "group_index",
    .tooltip = "The group that the two group modes give. 0 is the whole match.",
    .initial = 1,
    .range = {0, 100}};
constexpr Input<Text> replacement{
    .name = "replace",
    .tooltip = "What to put in place of each match. \\1 or \\g<name> stands for a group.",
    .multiline = true};
constexpr Input<int> count{.name = "count",
                           .tooltip = "The most matches to replace. 0 replaces all.",
                           .initial = 0,
                           .range = {0, 100}};
constexpr Output<bool> matches{.name = "matches",
                               .tooltip = "Whether the pattern is found anywhere."};
constexpr Output<Text> result{.name = "STRING", .tooltip = "The text that results."};

Regex regexOf(const NodeCall& call) {
  return {call.get(pattern), {call.get(ignoresCase), call.get(multiline), call.get(dotAll)}};
}

// As in ComfyUI, an invalid pattern finds nothing here. It does get a warning.
void search(NodeCall& call, const std::function<bool(const Regex::Match&)>& visit) {
  blaming(pattern, [&] {
    try {
      regexOf(call).forEachMatch(call.get(text), visit);
    } catch (const InvalidRegex& invalid) {
      call.warn(pattern.name, formatted("{} Until then it matches nothing.", invalid.what()));
    }
  });
}

void match(RunContext& /*run*/, NodeCall& call) {
  bool found = false;
  search(call, [&](const Regex::Match&) {
    found = true;
    return false;
  });
  call.set(matches, found);
}

void extract(RunContext& /*run*/, NodeCall& call) {
  const std::string& wanted = call.get(mode);
  std::string lines;
  const char* separator = "";
  search(call, [&](const Regex::Match& groups) {
    const bool hasGroups = groups.size() > 1;
    const std::size_t group = wanted == "First Match"   ? 0
                              : wanted == "All Matches" ? static_cast<int>(hasGroups)
                                                        : call.get(groupIndex);
    if (group >= groups.size() || (wanted == "All Groups" && !hasGroups)) return false;
    requireTextFits(lines.append(std::exchange(separator, "\n")).append(groups[group]));
    return wanted.starts_with("All");
  });
  call.set(result, lines);
}

void replace(RunContext& /*run*/, NodeCall& call) {
  const Regex regex = blaming(pattern, [&] { return regexOf(call); });
  const auto pieces =
      blaming(replacement, [&] { return regex.readReplacement(call.get(replacement)); });
  call.set(result, blaming(pattern,
                           [&] { return regex.replace(call.get(text), pieces, call.get(count)); }));
}

}  // namespace

NodeType regexMatch() {
  return {{.id = "RegexMatch",
           .title = "Regex Match",
           .summary = "Says whether a pattern is found in a text.",
           .inputs = {text, pattern, ignoresCase, multiline, dotAll},
           .outputs = {matches}},
          match};
}

NodeType regexExtract() {
  return {{.id = "RegexExtract",
           .title = "Regex Extract",
           .summary = "Takes what a pattern matches out of a text.",
           .inputs = {text, pattern, mode, ignoresCase, multiline, dotAll, groupIndex},
           .outputs = {result}},
          extract};
}

NodeType regexReplace() {
  return {{.id = "RegexReplace",
           .title = "Regex Replace",
           .summary = "Replaces what a pattern matches in a text.",
           .inputs = {text, pattern, replacement, ignoresCase, multiline, dotAll, count},
           .outputs = {result}},
          replace};
}

}  // namespace gesso::nodes
