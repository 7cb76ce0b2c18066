#pragma once

#include "engine/execution/ports.h"

// What the two tiled VAE nodes share.
namespace gesso::nodes::tiling {

inline constexpr Input<int> overlap{
    .name = "overlap",
    .tooltip = "How far tiles overlap. Too large a one becomes a quarter of the tile.",
    .initial = 64,
    .range = {0, 4096},
    .step = 32,
    .unit = "px"};
inline constexpr Input<int> temporalSize{.name = "temporal_size",
                                         .tooltip = "For video VAEs. It does nothing to pictures.",
                                         .initial = 64,
                                         .range = {8, 4096},
                                         .step = 4};
inline constexpr Input<int> temporalOverlap{
    .name = "temporal_overlap",
    .tooltip = "For video VAEs. It does nothing to pictures.",
    .initial = 8,
    .range = {4, 4096},
    .step = 4};

}  // namespace gesso::nodes::tiling
