#include "app/cli/terminal.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "engine/core/format.h"

namespace gesso::cli {

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const int byte = static_cast<unsigned char>(text[i]);
    const int next = i + 1 < text.size() ? static_cast<unsigned char>(text[i + 1]) : 0;
    if (byte < 0x20 || byte == 0x7F) {
      result += formatted("\\x{:02x}", byte);
    } else if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {  // The C1 controls, in UTF-8.
      result += formatted("\\u{:04x}", next);
      ++i;
    } else {
      result += text[i];
    }
  }
  return result;
}

void say(std::string_view line) { std::fputs((printable(line) + "\n").c_str(), stderr); }

std::vector<std::string> tabulate(const std::vector<std::vector<std::string>>& rows) {
  const auto widthOf = [](const std::string& cell) {
    return static_cast<std::size_t>(
        std::ranges::count_if(cell, [](unsigned char c) { return (c & 0xC0) != 0x80; }));
  };
  // A row's last cell is never padded, so it may be as long as it likes.
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], widthOf(row[i]));
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::string& line = lines.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += "  " + row[i];
      if (i + 1 < row.size()) line.append(widths[i] - widthOf(row[i]), ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

std::string formatSeconds(double seconds) {
  if (seconds < 1) return formatted("{:.0f} ms", seconds * 1000);
  if (seconds < 60) return formatted("{:.1f} s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 3600) return formatted("{} min {:02} s", whole / 60, whole % 60);
  return formatted("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string counted(std::size_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace gesso::cli
