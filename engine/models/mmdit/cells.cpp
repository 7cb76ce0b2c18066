#include "engine/models/mmdit/cells.h"

#include "engine/core/error.h"

namespace gesso::mmdit {

Tensor cellsAsTokens(const Tensor& latent) {
  return ops::reshape(ops::toChannelsLast(latent), {latent.size(0), -1, latent.size(1)});
}

Tensor tokensAsCells(const Tensor& tokens, std::int64_t height, std::int64_t width) {
  return ops::toChannelsFirst(
      ops::reshape(ops::convert(tokens, DType::Float32), {tokens.size(0), height, width, -1}));
}

void requireFourAxes(const WeightSource& source, std::int64_t headWidth) {
  if (headWidth % 8 != 0)
    throw source.error(formatted("its heads are {} wide, which is no multiple of 8", headWidth));
}

ops::Rotation rotationOfCells(RunContext& run, std::int64_t textTokens,
                              const std::vector<PatchGrid>& grids, std::int64_t headWidth,
                              double base, const CellPlacer& place) {
  std::int64_t tokens = textTokens;
  for (const PatchGrid& grid : grids) tokens += grid.rows * grid.columns;
  const auto positionOf = [&](std::int64_t token) {
    if (token < textTokens) return CellPosition{0, 0, 0, static_cast<double>(token)};
    token -= textTokens;
    auto grid = grids.begin();
    for (; token >= grid->rows * grid->columns; ++grid) token -= grid->rows * grid->columns;
    return place(*grid, token / grid->columns, token % grid->columns);
  };
  const std::vector<double> frequencies = rotaryFrequencies(headWidth / 4, base);
  const std::int64_t pairsOfAnAxis = std::ssize(frequencies);
  return rotationOf(run, tokens, 4 * pairsOfAnAxis, [&](std::int64_t token, std::int64_t pair) {
    return positionOf(token).at(pair / pairsOfAnAxis) * frequencies[pair % pairsOfAnAxis];
  });
}

}  // namespace gesso::mmdit
