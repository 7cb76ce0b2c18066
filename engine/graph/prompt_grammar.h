#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The pieces of Dynamic Prompts' grammar, which takes in that of ComfyUI's editor. Each view is
// part of the text that was given.
namespace gesso {

// Without // and /* */ comments, which are all that ComfyUI's editor knows.
std::string withoutEditorComments(std::string_view text);
// Where each # is that starts a comment: first in its line, or between spaces. #ff0000 does not.
std::vector<std::size_t> hashCommentsIn(std::string_view text);
// Without either kind.
std::string withoutPromptComments(std::string_view text);

// Takes what follows a { from `text`, with its }, and gives what is between them.
std::string_view takeBraced(std::string_view& text);
// The first `mark` outside braces and not after a backslash, or npos.
std::size_t findOutsideBraces(std::string_view text, std::string_view mark);
std::vector<std::string_view> splitOutsideBraces(std::string_view text, std::string_view mark);

// {@2-3$$ and $$a|b|c}
struct PromptVariant {
  char sampler = '\0';  // ~ at random, @ in turn, ! every combination.
  bool hasCount = false;
  std::size_t fewest = 1;
  std::size_t most = 1;
  std::string_view separator = ",";
  std::vector<std::string_view> options;
};
PromptVariant parseVariant(std::string_view braced);

// ${name}, ${name:default}, ${name=value}, ${name=!value} or ${name?=value}
struct PromptVariable {
  std::string_view name;
  std::optional<std::string_view> value;  // To assign, or else the default.
  bool assigns = false;
  bool isImmediate = false;  // Its choices are made once, and not at each use.
  bool keepsEarlier = false;
};
std::optional<PromptVariable> parseVariable(std::string_view braced);

// __@folder/${name}*(a=b, c=d)__
struct PromptWildcard {
  std::string_view whole;
  char sampler = '\0';
  std::string_view path;
  std::vector<std::pair<std::string_view, std::string_view>> variables;
};
// If `text` starts with one.
std::optional<PromptWildcard> wildcardAt(std::string_view text);

// `wrapper` with `inner` in place of its ellipsis, or after it if it has none.
std::string wrapped(std::string wrapper, std::string_view inner);

}  // namespace gesso
