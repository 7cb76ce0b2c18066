#pragma once

#include "engine/graph/node_spec.h"

namespace gesso::nodes {

// An input named MENU.NAME, which counts only while MENU has this choice. Other choices may declare
// the same name, with their own defaults, ranges and choices.
inline InputSpec shownFor(const char* choice, InputSpec input) {
  input.shownFor = choice;
  return input;
}

}  // namespace gesso::nodes
