#pragma once

#include <cstdint>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace gesso {

std::string formattedFrom(std::string_view pattern, std::format_args arguments);

// std::format with its machinery compiled once, which saves a second in every file that uses it.
template <typename... Args>
std::string formatted(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return formattedFrom(pattern.get(), std::make_format_args(arguments...));
}

// "512 B", "3.4 MiB", "2.0 GiB".
std::string formatBytes(std::uint64_t bytes);

// A size as people type it: "8G", "1500M", "1.5 GiB", "1,5gb". K, M, G and T are powers of 1024.
// Nothing if it is not a size of at least a byte, or has no unit.
std::optional<std::uint64_t> parseBytes(std::string_view text);

// "[320, 4, 3, 3]".
std::string formatShape(std::span<const std::int64_t> shape);

}  // namespace gesso
