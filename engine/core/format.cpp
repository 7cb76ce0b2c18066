#include "engine/core/format.h"

#include <array>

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

std::string formatShape(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace gesso
