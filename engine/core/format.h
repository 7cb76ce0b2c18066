#pragma once

#include <cstdint>
#include <format>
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

// "[320, 4, 3, 3]".
std::string formatShape(std::span<const std::int64_t> shape);

}  // namespace gesso
