#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gesso {

// Attached to a prompt: how the model is shown its reference latents. Without one, each family
// uses the method that it was trained with.
enum class ReferenceMethod : std::uint8_t {
  Offset,             // Side by side, in one layer behind the picture.
  Index,              // Each in a layer of its own.
  Uxo,                // In the picture's layer, along the diagonal beyond its corner.
  IndexTimestepZero,  // As Index, and marked as free of noise.
  // As IndexTimestepZero, and they do not attend to the picture or the text. These two differ in
  // where a family that numbers its tokens along one axis starts the references.
  IndexTimestepZeroIsolated,
  IndexTimestepZeroTextStart,
};

// As ComfyUI's node spells it.
constexpr std::string_view nameOf(ReferenceMethod method) {
  constexpr std::array<std::string_view, 6> names{"offset",
                                                  "index",
                                                  "uxo/uno",
                                                  "index_timestep_zero",
                                                  "index_timestep_zero_isolated",
                                                  "index_timestep_zero_text_start"};
  return names.at(static_cast<std::size_t>(method));
}

}  // namespace gesso
