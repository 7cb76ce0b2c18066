#pragma once

#include <cstdint>

namespace gesso::ui {

// Commands that merge with their own kind.
enum class CommandId : std::uint8_t { SetInput, MoveNodes };

// Commands from one drag share an id, and become one undo step.
using GestureId = std::uint64_t;
inline constexpr GestureId noGesture = 0;

}  // namespace gesso::ui
