#pragma once

#include <iostream>
#include <string>

namespace gesso::server {

// One write, so that lines from several threads do not mix.
inline void logLine(const std::string& line) { std::cerr << line + '\n'; }

}  // namespace gesso::server
