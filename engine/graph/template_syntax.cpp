#include "engine/graph/template_syntax.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "engine/core/text.h"
#include "engine/graph/prompt_choices.h"
#include "engine/graph/prompt_grammar.h"
#include "engine/graph/subgraphs.h"
#include "engine/graph/wiring_nodes.h"

namespace gesso {
namespace {

constexpr std::size_t notFound = std::string_view::npos;

// Every byte of a character outside ASCII counts.
bool isLetterOrDigit(char c) {
  return static_cast<unsigned char>(c) >= 0x80 || (c >= '0' && c <= '9') ||
         (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Whether the text after a { starts with a quoted key and a colon, in JSON's quotes or Python's.
bool startsWithKey(std::string_view braced) {
  constexpr std::size_t longestKey = 256;
  braced = trimmed(braced.substr(0, longestKey));
  if (!braced.starts_with('"') && !braced.starts_with('\'')) return false;
  const std::size_t close = braced.find(braced.front(), 1);
  return close != notFound && trimmed(braced.substr(close + 1)).starts_with(':');
}

std::string_view variantOrVariableIn(std::string_view text) {
  struct OpenBrace {
    std::size_t at;
    bool hasOptions = false;
  };
  std::vector<OpenBrace> open;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') open.push_back({at});
    if (open.empty()) continue;
    if (text[at] == '|' || text.substr(at, 2) == "$$") open.back().hasOptions = true;
    if (text[at] != '}') continue;
    const auto [start, hasOptions] = open.back();
    open.pop_back();
    const std::string_view braced = text.substr(start + 1, at - start - 1);
    if (start > 0 && text[start - 1] == '$' && parseVariable(braced))
      return text.substr(start - 1, braced.size() + 3);
    if (hasOptions && !startsWithKey(braced)) return text.substr(start, braced.size() + 2);
  }
  return {};
}

std::string_view wildcardIn(std::string_view text) {
  for (std::size_t at = text.find("__"); at != notFound; at = text.find("__", at + 1)) {
    const std::optional<PromptWildcard> wildcard = wildcardAt(text.substr(at));
    if (wildcard && looksLikeWildcardName(wildcard->path) && wildcard->path.find(' ') == notFound)
      return wildcard->whole;
  }
  return {};
}

// From `opening` to `closing`, where one of `words` comes first between them.
std::string_view tagIn(std::string_view text, std::string_view opening, std::string_view closing,
                       std::initializer_list<std::string_view> words) {
  for (std::size_t at = text.find(opening); at != notFound; at = text.find(opening, at + 1)) {
    const std::size_t first = text.find_first_not_of("-+ \t\r\n", at + opening.size());
    const std::string_view rest = text.substr(std::min(first, text.size()));
    if (std::ranges::none_of(words, [&](std::string_view word) { return rest.starts_with(word); }))
      continue;
    const std::size_t end = text.find(closing, first);
    return end == notFound ? std::string_view() : text.substr(at, end + closing.size() - at);
  }
  return {};
}

template <typename Test>
bool hasTextThat(const Node& node, const Test& test) {
  return std::ranges::any_of(node.inputs | std::views::values, [&](const Binding& binding) {
    const auto* value = std::get_if<Value>(&binding);
    const std::string* text = value != nullptr ? value->getIf<std::string>() : nullptr;
    return text != nullptr && test(*text);
  });
}

bool hasTemplateSyntax(std::string_view text) {
  return !choiceSyntaxIn(text).empty() || !foreignSyntaxIn(text).empty();
}

bool hasWildcardOrForeignSyntax(std::string_view text) {
  return text.find("__") != notFound || !foreignSyntaxIn(text).empty();
}

template <typename GraphType, typename Visitor>
void forEachNodeWithin(GraphType& root, const Visitor& visit) {
  for (auto& node : root.nodes | std::views::values) visit(node);
  for (auto& subgraph : root.subgraphs) forEachNodeWithin(subgraph, visit);
}

}  // namespace

std::string_view choiceSyntaxIn(std::string_view text) {
  const std::string_view braced = variantOrVariableIn(text);
  return braced.empty() ? wildcardIn(text) : braced;
}

std::string_view foreignSyntaxIn(std::string_view text) {
  for (const std::string_view found :
       {tagIn(text, "{%", "%}",
              {"for ", "if ", "set ", "prompt", "macro ", "with ", "filter ", "raw", "end"}),
        tagIn(text, "{{", "}}",
              {"choice(", "weighted_choice(", "random(", "randint(", "permutations(",
               "random_sample(", "all_combinations(", "wildcard("}),
        tagIn(text, "<", ">", {"random:", "random[", "wildcard:", "wildcard[", "wc:", "wc["})}) {
    if (!found.empty()) return found;
  }
  return {};
}

bool looksLikeWildcardName(std::string_view name) {
  if (name.empty()) return false;
  const auto fits = [](char c, std::string_view marks) {
    return isLetterOrDigit(c) || marks.find(c) != notFound;
  };
  return fits(name.front(), "*${") && fits(name.back(), "*})") &&
         std::ranges::any_of(name, isLetterOrDigit);
}

bool hasAsWordsInput(std::string_view nodeType) {
  constexpr auto types = std::to_array<std::string_view>(
      {"CLIPTextEncode", "CLIPTextEncodeFlux", "CLIPTextEncodeHiDream", "CLIPTextEncodeLumina2",
       "CLIPTextEncodeSD3", "CLIPTextEncodeSDXL", "CLIPTextEncodeSDXLRefiner",
       "TextEncodeQwenImage21", "TextEncodeQwenImageEdit", "TextEncodeQwenImageEditPlus",
       promptChoicesType});
  return std::ranges::find(types, nodeType) != types.end();
}

std::set<const Node*> nodesWithTemplateSyntax(const Graph& root) {
  // The text of a primitive or of a subgraph's input may end up in any of them.
  bool reachesEncoders = false;
  bool reachesChoosers = false;
  forEachNodeWithin(root, [&](const Node& node) {
    if (!isPrimitive(node.type) && subgraphOf(root, node) == nullptr) return;
    reachesEncoders = reachesEncoders || hasTextThat(node, hasTemplateSyntax);
    reachesChoosers = reachesChoosers || hasTextThat(node, hasWildcardOrForeignSyntax);
  });
  std::set<const Node*> found;
  forEachNodeWithin(root, [&](const Node& node) {
    if (!hasAsWordsInput(node.type)) return;
    if (node.type == promptChoicesType
            ? reachesChoosers || hasTextThat(node, hasWildcardOrForeignSyntax)
            : reachesEncoders || hasTextThat(node, hasTemplateSyntax))
      found.insert(&node);
  });
  return found;
}

void keepTemplateSyntaxAsWords(Graph& root) {
  const std::set<const Node*> found = nodesWithTemplateSyntax(root);
  forEachNodeWithin(root, [&](Node& node) {
    if (found.contains(&node)) node.inputs.emplace(asWordsInputName, Value(true));
  });
}

}  // namespace gesso
