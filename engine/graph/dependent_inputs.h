#pragma once

#include <string>
#include <vector>

#include "engine/graph/graph.h"

// Inputs that depend on other values of their node: ComfyUI's dynamic and custom combos.
namespace gesso {

// The menu that decides whether `input` counts: `mode` for `mode.step`. Null if it always counts.
const InputSpec* menuOf(const NodeSpec& spec, const InputSpec& input);

// Whether `input` counts for `node`. If its menu is linked, a value does, and so does a connected
// socket.
bool isChosen(const NodeSpec& spec, const InputSpec& input, const Node& node);

// The input of that name, or null. Several choices of a menu may each declare it, with their own
// defaults and choices. This is the one that counts for `node`, or else the first.
const InputSpec* inputOf(const NodeSpec& spec, std::string_view name, const Node& node);

// Whether another declaration of its name stands in `input`'s place for `node`.
inline bool isShadowed(const NodeSpec& spec, const InputSpec& input, const Node& node) {
  return !input.shownFor.empty() && inputOf(spec, input.name, node) != &input;
}

// What `input`'s menu offers on `node`: its declared choices, or those that the user has written.
std::vector<std::string> choicesOf(const NodeSpec& spec, const InputSpec& input, const Node& node);

}  // namespace gesso
