#include "engine/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "engine/core/error.h"
#include "engine/text/pattern.h"

namespace gesso {
namespace {

constexpr char32_t replacementCharacter = 0xFFFD;

std::u32string decode(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &character);
    characters += length > 0 ? static_cast<char32_t>(character) : replacementCharacter;
    text.remove_prefix(length > 0 ? length : 1);
  }
  return characters;
}

std::string_view categoryOf(char32_t character) {
  return utf8proc_category_string(static_cast<utf8proc_int32_t>(character));
}

bool isSpace(char32_t character) {
  return character == '\t' || character == '\n' || character == '\r' ||
         categoryOf(character).starts_with('Z');
}

bool isIdeograph(char32_t character) {
  constexpr std::array<std::pair<char32_t, char32_t>, 6> blocks{{{0x3400, 0x4DBF},
                                                                 {0x4E00, 0x9FFF},
                                                                 {0xF900, 0xFAFF},
                                                                 {0x20000, 0x2A6DF},
                                                                 {0x2A700, 0x2CEAF},
                                                                 {0x2F800, 0x2FA1F}}};
  return std::ranges::any_of(
      blocks, [&](auto block) { return character >= block.first && character <= block.second; });
}

std::string simplyLowerCased(std::string_view text) {
  std::string result;
  for (const char32_t character : decode(text)) {
    result += character == U'İ'
                  ? "i\u0307"
                  : utf8Of(utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
  }
  return result;
}

}  // namespace

std::string utf8Of(char32_t character) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
  return {bytes.begin(), bytes.begin() + length};
}

std::string cleanedForClip(std::string_view text) {
  std::string cleaned;
  for (const char32_t character : decode(text)) {
    if (isSpace(character)) {
      cleaned += ' ';
    } else if (isIdeograph(character)) {
      cleaned += " " + utf8Of(character) + " ";
    } else if (character != replacementCharacter && !categoryOf(character).starts_with('C')) {
      cleaned += utf8Of(character);
    }
  }
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> composed(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(cleaned.c_str())), std::free);
  if (!composed) throw std::bad_alloc();
  return reinterpret_cast<const char*>(composed.get());
}

std::string lowerCased(std::string_view text) {
  static const Pattern finalSigma(
      R"((?!\p{Case_Ignorable})\p{Cased}\p{Case_Ignorable}*+\KΣ(?!\p{Case_Ignorable}*+\p{Cased}))");
  std::string result;
  std::size_t done = 0;
  for (const std::string_view sigma : finalSigma.findAll(text)) {
    const auto at = static_cast<std::size_t>(sigma.data() - text.data());
    result += simplyLowerCased(text.substr(done, at - done)) + "ς";
    done = at + sigma.size();
  }
  return result + simplyLowerCased(text.substr(done));
}

std::string withAsciiDigitsAndSpaces(std::string_view text) {
  std::string result;
  for (const char32_t character : decode(text)) {
    if (categoryOf(character) == "Nd") {
      // Unicode lays every script's digits out in a row, from zero.
      char32_t first = character;
      while (categoryOf(first - 1) == "Nd") --first;
      result += static_cast<char>('0' + (character - first) % 10);
    } else {
      result += isSpace(character) ? " " : utf8Of(character);
    }
  }
  return result;
}

}  // namespace gesso
