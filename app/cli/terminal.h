#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gesso::cli {

// `text` with its control characters spelt out, so that no file can steer the terminal.
std::string printable(std::string_view text);

// One printable line on standard error.
void say(std::string_view line);

// Rows as aligned lines, indented by two.
std::vector<std::string> tabulate(const std::vector<std::vector<std::string>>& rows);

// "85 ms", "4.2 s", "3 min 05 s".
std::string formatSeconds(double seconds);

// "1 error", "2 errors".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace gesso::cli
