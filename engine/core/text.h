#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace gesso {

// A text file's bytes as UTF-8, without a byte order mark. They may be Unicode, or what uchardet
// takes for Windows-1252 or Windows-1251. Otherwise it throws an Error that names `source`.
std::string decodeText(std::string_view bytes, std::string_view source);
// The same for bytes that may be no text at all. Nothing in place of the Error.
std::optional<std::string> tryDecodeText(std::string_view bytes);

// From one encoding to another, by iconv's names. Nothing if `bytes` are not valid in the first, or
// the second lacks a character.
std::optional<std::string> convertText(std::string_view bytes, const char* from, const char* to);

bool isValidUtf8(std::string_view text);
std::string lowerAscii(std::string_view text);
std::string_view trimmed(std::string_view text);
std::string replaceAll(std::string text, std::string_view from, std::string_view to);
std::string join(std::span<const std::string> parts, std::string_view separator);

// A user's text for a message: in quotes, cut short, with control characters made visible.
std::string inQuotes(std::string_view text);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> closestMatch(std::string_view word,
                                        std::span<const std::string> candidates);

// ` Did you mean "x"?`, or nothing.
std::string didYouMean(std::string_view word, std::span<const std::string> candidates);

}  // namespace gesso
