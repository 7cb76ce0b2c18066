#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gesso {

bool isPng(std::string_view bytes);

// A PNG's `tEXt` chunks by key. Here and not in imageio, whose library takes too long to load for
// a command that only wants the graph.
std::map<std::string, std::string> readPngText(std::string_view bytes);

}  // namespace gesso
