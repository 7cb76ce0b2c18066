#pragma once

#include "engine/execution/ports.h"
#include "engine/execution/spare_input.h"
#include "engine/formats/legacy_nodes.h"

namespace gesso::nodes {

// For a node that is listed in legacy_nodes.cpp. The tooltip says what the older result is.
constexpr Input<bool> legacyInput(const char* tooltip) {
  return {.name = legacyInputName, .tooltip = tooltip};
}

}  // namespace gesso::nodes
