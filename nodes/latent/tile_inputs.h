#pragma once

#include "engine/node_api/node_call.h"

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

// Records the tiles, unless the picture was taken whole. Wide and tall tiles have a side of half
// the size.
inline void noteTiles(NodeCall& call, int tileSize, const Tensor& pixels, bool areAllSquare) {
  if (std::max(pixels.size(1), pixels.size(2)) <= (areAllSquare ? tileSize : tileSize / 2)) return;
  call.noteApproximation(
      {Approximation::vaeTiles, {{"tile_size", tileSize}, {"overlap", call.get(overlap)}}});
}

}  // namespace gesso::nodes::tiling
