#include "engine/core/format.h"

#include <array>
#include <charconv>
#include <cmath>

#include "engine/core/text.h"

namespace gesso {

std::string formattedFrom(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::string formatBytes(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return unit == 0 ? formatted("{} B", bytes) : formatted("{:.1f} {}", amount, units[unit]);
}

std::optional<std::uint64_t> parseBytes(std::string_view text) {
  const std::string size = replaceAll(lowerAscii(trimmed(text)), ",", ".");
  double amount = 0;
  const auto [end, failure] =
      std::from_chars(size.data(), size.data() + size.size(), amount, std::chars_format::fixed);
  const std::string_view unit = trimmed(end);
  if (failure != std::errc() || unit.empty()) return std::nullopt;
  // "1,500M" could be either of two sizes.
  if (const std::size_t comma = trimmed(text).find(',');
      comma != std::string_view::npos && size.data() + comma + 4 == end)
    return std::nullopt;
  const std::size_t power = std::string_view("bkmgt").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos ||
      !(rest.empty() || (power > 0 && (rest == "b" || rest == "ib"))))
    return std::nullopt;
  const double bytes = std::ldexp(amount, 10 * static_cast<int>(power));
  if (!(bytes >= 1 && bytes < 0x1p60)) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::string formatShape(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace gesso
