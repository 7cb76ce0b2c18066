#pragma once

#include <functional>

#include "engine/graph/node_spec.h"

// ComfyUI's growing inputs, such as `images.image0`, `images.image1`… A node declares every socket,
// and an editor shows those that are connected and one more.
namespace gesso {

inline constexpr int mostGrowingSockets = 50;

// Whether `input` is a growing socket that is not to be shown yet.
bool isDormant(const NodeSpec& spec, const InputSpec& input,
               const std::function<bool(const std::string& name)>& isConnected);

}  // namespace gesso
