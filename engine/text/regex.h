#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/text/regex_syntax.h"

struct pcre2_real_code_8;

namespace gesso {

// A user's regular expression, which works as in Python's re, over valid UTF-8. A search that takes
// more than about a second's steps, or 64 MiB, throws an Error.
class Regex {
 public:
  struct Flags {
    bool ignoresCase = false;
    bool multiline = false;
    bool dotAll = false;
  };
  // The whole match, then each group. One that took no part is empty.
  using Match = std::vector<std::string_view>;

  // Throws InvalidRegex, or another Error for a valid one that Gesso cannot take.
  Regex(std::string_view expression, Flags flags);

  std::size_t groupCount() const;

  // From left to right, until `visit` returns false.
  void forEachMatch(std::string_view text, const std::function<bool(const Match&)>& visit) const;

  // Text, and the groups to put in it.
  struct Piece {
    std::string text;
    int group = -1;  // It follows the text, if there is one.
  };
  // Reads \1, \g<name>, \n and the other escapes of re.sub.
  std::vector<Piece> readReplacement(std::string_view replacement) const;
  // The first `count` matches, or with 0 all.
  std::string replace(std::string_view text, const std::vector<Piece>& replacement,
                      int count) const;

 private:
  int groupNamed(std::string_view name) const;

  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace gesso
