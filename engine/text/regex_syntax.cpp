#include "engine/text/regex_syntax.h"

#include <algorithm>

namespace gesso {
namespace {

// Python's \w, which unlike PCRE2's leaves out combining marks.
constexpr std::string_view wordCharacters = R"(\p{L}\p{N}_)";
constexpr std::string_view escapeLetters = "abdfnrstvwzABDSWZ";

class Translator {
 public:
  explicit Translator(std::string_view expression) : rest_(expression) {}

  TranslatedRegex translate() {
    leadingFlags();
    while (!rest_.empty()) {
      if (rest_.starts_with('\\')) {
        escape();
      } else if (inSet_) {
        inSet_ = !rest_.starts_with(']');
        // PCRE2 would read [:alpha:] as a class.
        if (rest_.starts_with('[')) out_ += '\\';
        out_ += take(1);
      } else {
        item();
      }
    }
    return {out_, ascii_};
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void leadingFlags() {
    while (rest_.starts_with("(?")) {
      const std::size_t end = rest_.find_first_not_of("aimsux", 2);
      if (end == 2 || end == std::string_view::npos || rest_[end] != ')') return;
      for (const char flag : take(end + 1).substr(2, end - 2)) {
        ascii_ = ascii_ || flag == 'a';
        verbose_ = verbose_ || flag == 'x';
        if (flag != 'a' && flag != 'u') out_ += formatted("(?{})", flag);
      }
    }
  }

  void item() {
    if (rest_.starts_with("(*")) throw InvalidRegex("a * has nothing to repeat");
    if (rest_.starts_with('[')) {
      inSet_ = true;
      out_ += take(rest_.starts_with("[^") ? 2 : 1);
      // Here PCRE2 would take : . and = for the start of a POSIX class.
      if (rest_.find_first_of("]:.=") == 0) out_.append("\\").append(take(1));
    } else if (rest_.starts_with('{')) {
      const std::size_t end = rest_.find_first_not_of("0123456789,", 1);
      const bool repeats = end != std::string_view::npos && end > 1 && rest_[end] == '}' &&
                           std::ranges::count(rest_.substr(0, end), ',') < 2;
      take(1);
      out_ += !repeats ? "\\{" : rest_.starts_with(',') ? "{0" : "{";
    } else if (rest_.starts_with("(?#")) {
      out_ += take(rest_.find(')'));
    } else {
      out_ += take(verbose_ && rest_.starts_with('#') ? rest_.find('\n') : 1);
    }
  }

  void escape() {
    const std::string_view written = take(2);
    const char letter = written.back();
    const bool isLetter = (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
    if (letter == 'x' || letter == 'u' || letter == 'U') {
      const std::size_t length = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
      const std::string_view hex = take(length);
      if (hex.size() < length || hex.find_first_not_of("0123456789abcdefABCDEF") < length)
        throw InvalidRegex(formatted("{} needs {} hexadecimal digits", written, length));
      out_ += formatted("\\x{{{}}}", hex);
    } else if (letter == 'N') {
      throw badInput("Gesso does not know characters by name. Use \\uXXXX in place of \\N{{…}}.");
    } else if (isLetter && escapeLetters.find(letter) == std::string_view::npos) {
      throw InvalidRegex(formatted("{} is no escape", written));
    } else {
      out_ += meaningOf(written);
    }
  }

  std::string meaningOf(std::string_view escape) const {
    if (escape == "\\v") return "\\x0B";
    if (escape == "\\Z") return "\\z";
    if (ascii_) return std::string(escape);
    const std::string word = formatted("[{}]", wordCharacters);
    if (escape == "\\w") return inSet_ ? std::string(wordCharacters) : word;
    if (inSet_) return std::string(escape);
    if (escape == "\\W") return formatted("[^{}]", wordCharacters);
    if (escape == "\\b") return formatted("(?(?<={0})(?!{0})|(?={0}))", word);
    if (escape == "\\B") return formatted("(?(?<={0})(?={0})|(?!{0}))", word);
    return std::string(escape);
  }

  std::string_view rest_;
  std::string out_;
  bool inSet_ = false;
  bool ascii_ = false;
  bool verbose_ = false;
};

}  // namespace

TranslatedRegex fromPythonSyntax(std::string_view expression) {
  return Translator(expression).translate();
}

}  // namespace gesso
