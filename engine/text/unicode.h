#pragma once

#include <string>
#include <string_view>

// On UTF-8, and the same in every locale.
namespace gesso {

std::string utf8Of(char32_t character);

// Drops control and format characters, makes every space U+0020, sets Chinese characters apart with
// spaces, and composes accents (NFC).
std::string cleanedForClip(std::string_view text);

// Unicode's full mapping, with the dotted İ and the final sigma.
std::string lowerCased(std::string_view text);

std::string withAsciiDigitsAndSpaces(std::string_view text);

}  // namespace gesso
