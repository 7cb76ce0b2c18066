#include "engine/graph/prompt_grammar.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "engine/core/text.h"

namespace gesso {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view promptSpaces = " \t\r\n";

bool isSamplerMark(std::string_view text) {
  return text.starts_with('~') || text.starts_with('@') || text.starts_with('!');
}

bool takeStart(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::optional<std::size_t> takeCount(std::string_view& text) {
  std::size_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (end == text.data()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return failure == std::errc() ? count : std::numeric_limits<std::size_t>::max();
}

// 2$$, 1-3$$, -3$$ or 2-$$, and perhaps a separator with $$ after it.
bool takeCounts(std::string_view& text, PromptVariant& variant) {
  std::string_view rest = text;
  const std::optional<std::size_t> lower = takeCount(rest);
  const bool isRange = takeStart(rest, "-");
  const std::optional<std::size_t> upper = isRange ? takeCount(rest) : lower;
  if (!takeStart(rest, "$$")) return false;
  variant.hasCount = true;
  variant.fewest = lower.value_or(1);
  variant.most = upper.value_or(isRange ? std::numeric_limits<std::size_t>::max() : 1);
  if (variant.fewest > variant.most) std::swap(variant.fewest, variant.most);
  if (const std::size_t end = rest.find_first_of("${}");
      end != nowhere && rest.substr(end).starts_with("$$")) {
    variant.separator = rest.substr(0, end);
    rest.remove_prefix(end + 2);
  }
  text = rest;
  return true;
}

}  // namespace

std::string withoutEditorComments(std::string_view text) {
  const std::size_t lastClose = text.rfind("*/");
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view mark = text.substr(at, 2);
    if (mark == "//") {
      at = text.find_first_of("\r\n", at);
    } else if (mark == "/*" && lastClose != nowhere && lastClose >= at + 2) {
      at = text.find("*/", at + 2) + 2;
    } else {
      result += text[at++];
    }
  }
  return result;
}

std::vector<std::size_t> hashCommentsIn(std::string_view text) {
  const auto isSpace = [&](std::size_t at) {
    return at >= text.size() || promptSpaces.find(text[at]) != nowhere;
  };
  std::vector<std::size_t> places;
  bool startsLine = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '#' && (startsLine || (isSpace(at - 1) && isSpace(at + 1))))
      places.push_back(at);
    startsLine = text[at] == '\n' || text[at] == '\r' || (startsLine && isSpace(at));
  }
  return places;
}

std::string withoutPromptComments(std::string_view text) {
  // In __animals/*/small__ the marks of a comment are a pattern, so they are hidden meanwhile.
  constexpr char hiddenSlash = '\x1f';
  std::string guarded(text);
  for (std::size_t at = text.find("__"); at != nowhere; at = text.find("__", at + 1)) {
    const std::optional<PromptWildcard> wildcard = wildcardAt(text.substr(at));
    if (!wildcard || wildcard->path.find_first_of(" \t") != nowhere) continue;
    const auto start = guarded.begin() + static_cast<std::ptrdiff_t>(at);
    std::replace(start, start + std::ssize(wildcard->whole), '/', hiddenSlash);
    at += wildcard->whole.size() - 1;
  }
  std::string rest = withoutEditorComments(guarded);
  std::ranges::replace(rest, hiddenSlash, '/');
  std::string result;
  std::size_t copied = 0;
  for (const std::size_t at : hashCommentsIn(rest)) {
    if (at < copied) continue;
    result.append(rest, copied, at - copied);
    copied = std::min(rest.find_first_of("\r\n", at), rest.size());
  }
  return result.append(rest, copied);
}

std::size_t findOutsideBraces(std::string_view text, std::string_view mark) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && text.substr(at).starts_with(mark)) return at;
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && depth > 0) {
      --depth;
    }
  }
  return nowhere;
}

std::string_view takeBraced(std::string_view& text) {
  const std::string_view braced = text.substr(0, findOutsideBraces(text, "}"));
  text.remove_prefix(std::min(braced.size() + 1, text.size()));
  return braced;
}

std::vector<std::string_view> splitOutsideBraces(std::string_view text, std::string_view mark) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = findOutsideBraces(text, mark)) != nowhere;
       text.remove_prefix(end + mark.size()))
    parts.push_back(text.substr(0, end));
  parts.push_back(text);
  return parts;
}

PromptVariant parseVariant(std::string_view braced) {
  PromptVariant variant;
  std::string_view rest =
      braced.substr(std::min(braced.find_first_not_of(promptSpaces), braced.size()));
  const char mark = isSamplerMark(rest) ? rest.front() : '\0';
  if (mark != '\0') rest.remove_prefix(1);
  const bool hasCount = takeCounts(rest, variant);
  variant.options = splitOutsideBraces(rest, "|");
  // In {@ann|@bo} and {!|?} the marks are words of the prompt.
  const bool isWord =
      variant.options.front().empty() ||
      std::any_of(variant.options.begin() + 1, variant.options.end(),
                  [mark](std::string_view option) { return trimmed(option).starts_with(mark); });
  if (!hasCount && (mark == '\0' || isWord)) return {.options = splitOutsideBraces(braced, "|")};
  variant.sampler = mark;
  return variant;
}

std::optional<PromptVariable> parseVariable(std::string_view braced) {
  std::string_view rest = trimmed(braced);
  PromptVariable variable{
      .name = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-0123456789"
                                                    "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))};
  if (variable.name.empty() || (rest.front() >= '0' && rest.front() <= '9')) return std::nullopt;
  rest = trimmed(rest.substr(variable.name.size()));
  if (rest.empty()) return variable;
  variable.keepsEarlier = takeStart(rest, "?=");
  variable.assigns = variable.keepsEarlier || takeStart(rest, "=");
  if (!variable.assigns && !takeStart(rest, ":")) return std::nullopt;
  variable.isImmediate = variable.assigns && takeStart(rest, "!");
  variable.value = trimmed(rest);
  return variable;
}

std::optional<PromptWildcard> wildcardAt(std::string_view text) {
  constexpr std::size_t longestPath = 255;
  constexpr std::size_t longestVariables = 1024;
  if (!text.starts_with("__") || text.starts_with("___")) return std::nullopt;
  const std::size_t end = text.substr(2, longestPath + 2).find("__");
  if (end == nowhere) return std::nullopt;
  PromptWildcard wildcard{.whole = text.substr(0, end + 4), .path = text.substr(2, end)};
  // Brackets without an = are part of a file's name.
  if (const std::size_t open = wildcard.path.find('(');
      open != nowhere && wildcard.path.find('=', open) != nowhere) {
    const std::string_view list = text.substr(open + 3, longestVariables);
    const std::size_t close = list.find(")__");
    if (close == nowhere) return std::nullopt;
    wildcard.whole = text.substr(0, open + close + 6);
    wildcard.path = trimmed(wildcard.path.substr(0, open));
    for (const std::string_view pair : splitOutsideBraces(list.substr(0, close), ",")) {
      const std::size_t equals = std::min(pair.find('='), pair.size());
      wildcard.variables.emplace_back(trimmed(pair.substr(0, equals)),
                                      trimmed(pair.substr(std::min(equals + 1, pair.size()))));
    }
  }
  if (isSamplerMark(wildcard.path)) {
    wildcard.sampler = wildcard.path.front();
    wildcard.path.remove_prefix(1);
  }
  const std::string_view path = wildcard.path;
  const bool hasStrayMark = std::ranges::any_of(std::string_view(",:}|"), [&](const char& mark) {
    return findOutsideBraces(path, {&mark, 1}) != nowhere;
  });
  if (path.empty() || trimmed(path) != path || hasStrayMark ||
      path.find_first_of("\r\n") != nowhere ||
      std::ranges::count(path, '{') != std::ranges::count(path, '}'))
    return std::nullopt;
  return wildcard;
}

std::string wrapped(std::string wrapper, std::string_view inner) {
  std::size_t first = wrapper.size();
  std::size_t length = 0;
  for (const std::string_view mark :
       {"...", "\u1801", "\u2026", "\u22ee", "\u22ef", "\u22f0", "\u22f1", "\ufe19"}) {
    if (const std::size_t at = wrapper.find(mark); at < first) {
      const std::string_view unit = mark == "..." ? "." : mark;
      first = at;
      length = 0;
      while (std::string_view(wrapper).substr(at + length).starts_with(unit)) length += unit.size();
    }
  }
  return wrapper.replace(first, length, inner);
}

}  // namespace gesso
