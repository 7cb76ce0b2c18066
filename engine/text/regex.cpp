#include "engine/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "engine/core/text.h"
#include "engine/text/python_strings.h"
#include "engine/text/unicode.h"

namespace gesso {
namespace {

template <typename T>
std::unique_ptr<T, void (*)(T*)> owned(T* pointer, void (*release)(T*)) {
  if (pointer == nullptr) throw std::bad_alloc();
  return {pointer, release};
}

PCRE2_SPTR unitsOf(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

// PCRE2's own limit starts afresh at every place in the text, so it bounds no search.
struct Effort {
  std::int64_t left = 400'000'000;
  std::int64_t place = 0;

  static int spend(pcre2_callout_block* step, void* data) {
    constexpr std::int64_t perStep = 8;  // In characters scanned.
    Effort& effort = *static_cast<Effort*>(data);
    const auto here = static_cast<std::int64_t>(step->current_position);
    effort.left -= perStep + std::abs(here - std::exchange(effort.place, here));
    return effort.left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
  }
};

// The number that all of `text` is, if it is one.
std::optional<int> numberIn(std::string_view text, int base) {
  int number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (failure != std::errc() || end != text.data() + text.size() || text.starts_with('-'))
    return std::nullopt;
  return number;
}

// How many of the first `most` characters are among `allowed`, in a row.
std::size_t leading(std::string_view text, std::string_view allowed, std::size_t most) {
  return std::min({text.find_first_not_of(allowed), text.size(), most});
}

}  // namespace

Regex::Regex(std::string_view expression, Flags flags) {
  const TranslatedRegex translated = fromPythonSyntax(expression);
  const auto context = owned(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
  pcre2_set_newline(context.get(), PCRE2_NEWLINE_LF);
  const std::uint32_t options =
      PCRE2_UTF | PCRE2_AUTO_CALLOUT | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C |
      (translated.asciiClasses ? 0 : PCRE2_UCP) | (flags.ignoresCase ? PCRE2_CASELESS : 0) |
      (flags.multiline ? PCRE2_MULTILINE : 0) | (flags.dotAll ? PCRE2_DOTALL : 0);
  int failure = 0;
  PCRE2_SIZE where = 0;
  code_ = {pcre2_compile(unitsOf(translated.expression), translated.expression.size(), options,
                         &failure, &where, context.get()),
           pcre2_code_free};
  if (code_) return;
  if (failure == PCRE2_ERROR_PATTERN_TOO_LARGE || failure == PCRE2_ERROR_PARENTHESES_NEST_TOO_DEEP)
    throw badInput("The pattern is too long or too deeply nested. Share it among several nodes.");
  std::array<PCRE2_UCHAR, 256> reason{};
  pcre2_get_error_message(failure, reason.data(), reason.size());
  throw InvalidRegex(reinterpret_cast<const char*>(reason.data()));
}

std::size_t Regex::groupCount() const {
  std::uint32_t count = 0;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_CAPTURECOUNT, &count);
  return count;
}

void Regex::forEachMatch(std::string_view text,
                         const std::function<bool(const Match&)>& visit) const {
  constexpr std::uint32_t mostKibibytes = 64 << 10;
  const auto data =
      owned(pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  const auto context = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  Effort effort;
  pcre2_set_callout(context.get(), Effort::spend, &effort);
  pcre2_set_heap_limit(context.get(), mostKibibytes);
  const PCRE2_SIZE* ranges = pcre2_get_ovector_pointer(data.get());
  Match match(groupCount() + 1);
  std::uint32_t options = 0;
  for (std::size_t from = 0;; from = ranges[1]) {
    const int status = pcre2_match(code_.get(), unitsOf(text), text.size(), from, options,
                                   data.get(), context.get());
    if (status == PCRE2_ERROR_NOMATCH) return;
    if (status < 0) {
      throw badInput(
          "The pattern takes too many steps on this text. Simplify it: repeats within repeats, "
          "such as (a+)+, are the usual cause.");
    }
    for (std::size_t i = 0; i < match.size(); ++i) {
      const PCRE2_SIZE start = ranges[2 * i];
      match[i] = start == PCRE2_UNSET ? "" : text.substr(start, ranges[2 * i + 1] - start);
    }
    if (!visit(match)) return;
    options = PCRE2_NO_UTF_CHECK | (match[0].empty() ? PCRE2_NOTEMPTY_ATSTART : 0);
  }
}

int Regex::groupNamed(std::string_view name) const {
  const int group = numberIn(name, 10).value_or(
      pcre2_substring_number_from_name(code_.get(), unitsOf(std::string(name) + '\0')));
  if (group >= 0 && std::cmp_less_equal(group, groupCount())) return group;
  throw badInput(
      "The pattern has no group {}. Name one that it has, or write \\\\ for a backslash.",
      inQuotes(name));
}

std::vector<Regex::Piece> Regex::readReplacement(std::string_view replacement) const {
  constexpr std::string_view controlNames = "abfnrtv\\";
  constexpr std::string_view controls = "\a\b\f\n\r\t\v\\";
  std::vector<Piece> pieces(1);
  std::string_view rest = replacement;
  const auto take = [&](std::size_t count) {
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(taken.size());
    return taken;
  };
  const auto addGroup = [&](std::string_view name) {
    pieces.back().group = groupNamed(name);
    pieces.emplace_back();
  };
  while (true) {
    pieces.back().text += take(rest.find('\\'));
    if (take(1).empty()) return pieces;
    const char next = rest.empty() ? 'z' : rest.front();
    const std::size_t octal = leading(rest, "01234567", 3);
    if (rest.starts_with("g<") && rest.find('>') != std::string_view::npos) {
      const std::string_view written = take(rest.find('>') + 1);
      addGroup(written.substr(2, written.size() - 3));
    } else if (next == '0' || octal == 3) {
      pieces.back().text += utf8Of(numberIn(take(octal), 8).value());
    } else if (const std::size_t digits = leading(rest, "0123456789", 2); digits > 0) {
      addGroup(take(digits));
    } else if (controlNames.find(next) != std::string_view::npos) {
      pieces.back().text += controls[controlNames.find(take(1))];
    } else if ((next | 0x20) >= 'a' && (next | 0x20) <= 'z') {
      throw badInput("\\{} is no escape in a replacement. Write \\\\ for a backslash.", take(1));
    } else {
      pieces.back().text += '\\';
    }
  }
}

std::string Regex::replace(std::string_view text, const std::vector<Piece>& replacement,
                           int count) const {
  std::string result;
  std::size_t done = 0;
  forEachMatch(text, [&](const Match& match) {
    const auto at = static_cast<std::size_t>(match[0].data() - text.data());
    result.append(text.substr(done, at - done));
    done = at + match[0].size();
    for (const Piece& piece : replacement) {
      result.append(piece.text).append(piece.group < 0 ? "" : match[piece.group]);
      requireTextFits(result);
    }
    return --count != 0;
  });
  requireTextFits(result.append(text.substr(done)));
  return result;
}

}  // namespace gesso
