#pragma once

#include "engine/models/mmdit/patches.h"
#include "engine/weights/weight_source.h"

// A latent as tokens, one for each cell, where the autoencoder has packed the patches already.
namespace gesso::mmdit {

// [batch, cells, channels], row by row.
Tensor cellsAsTokens(const Tensor& latent);
// In fp32.
Tensor tokensAsCells(const Tensor& tokens, std::int64_t height, std::int64_t width);

// Along time, rows, columns and the sequence. Each has a quarter of a head's numbers.
using CellPosition = std::array<double, 4>;
using CellPlacer =
    std::function<CellPosition(const PatchGrid& grid, std::int64_t row, std::int64_t column)>;

// Throws an Error unless heads of this width divide among them.
void requireFourAxes(const WeightSource& source, std::int64_t headWidth);

// For the text's tokens, which count along the last axis, and then each grid's.
ops::Rotation rotationOfCells(RunContext& run, std::int64_t textTokens,
                              const std::vector<PatchGrid>& grids, std::int64_t headWidth,
                              double base, const CellPlacer& place);

}  // namespace gesso::mmdit
