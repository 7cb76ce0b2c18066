#pragma once

#include "engine/models/layers/rotation.h"

namespace gesso::mmdit {

// A latent as tokens: one for each square of 2×2 cells, row by row.

// How a token's numbers are ordered.
enum class PatchOrder : std::uint8_t { ByChannel, ByCell };

inline std::int64_t patchesAlong(std::int64_t cells) { return (cells + 1) / 2; }

// An odd side is continued from its other end.
Tensor toPatches(const Tensor& latent, PatchOrder order);
// The top left `height` by `width` cells, in fp32, of tokens that are `columns` across.
Tensor fromPatches(const Tensor& tokens, std::int64_t columns, std::int64_t height,
                   std::int64_t width, PatchOrder order);

// Where one picture's tokens lie, for a rotary embedding.
struct PatchGrid {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t layer = 0;
  std::int64_t top = 0;
  std::int64_t left = 0;
};

// For the text's tokens, which are not turned, and then each grid's. `axes` are how many of a
// head's numbers tell the layer, the row and the column.
ops::Rotation rotationFor(RunContext& run, std::int64_t textTokens,
                          const std::vector<PatchGrid>& grids,
                          const std::array<std::int64_t, 3>& axes, double base = 10000);

}  // namespace gesso::mmdit
