#pragma once

#include <string>
#include <string_view>

#include "engine/core/error.h"

namespace gesso {

// An expression that Python would refuse too.
class InvalidRegex : public Error {
 public:
  explicit InvalidRegex(std::string_view reason)
      : Error(badInput("The pattern is not a regular expression: {}. Correct it.", reason)) {}
};

struct TranslatedRegex {
  std::string expression;
  bool asciiClasses = false;
};

// From Python's syntax to PCRE2's, where the two read the same text differently.
TranslatedRegex fromPythonSyntax(std::string_view expression);

}  // namespace gesso
