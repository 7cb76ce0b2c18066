#pragma once

#include <string>

namespace gesso {

// CLIP's list of merges, built in: a heading line, then one "left right" pair a line, by rank.
std::string clipMergeList();

}  // namespace gesso
