#include "engine/models/mmdit/patches.h"

namespace gesso::mmdit {

Tensor toPatches(const Tensor& latent, PatchOrder order) {
  Tensor x = latent;
  for (const int side : {2, 3}) {
    if (x.size(side) % 2 != 0) x = ops::concat(x, ops::slice(x, side, 0, 1), side);
  }
  x = ops::reshape(x, {x.size(0), x.size(1), x.size(2) / 2, 2, x.size(3) / 2, 2});
  x = ops::permute(
      x, order == PatchOrder::ByChannel ? Shape{0, 2, 4, 1, 3, 5} : Shape{0, 2, 4, 3, 5, 1});
  return ops::reshape(x, {latent.size(0), -1, 4 * latent.size(1)});
}

Tensor fromPatches(const Tensor& tokens, std::int64_t columns, std::int64_t height,
                   std::int64_t width, PatchOrder order) {
  const std::int64_t batch = tokens.size(0);
  const std::int64_t rows = tokens.size(1) / columns;
  Tensor x = ops::convert(tokens, DType::Float32);
  x = order == PatchOrder::ByChannel
          ? ops::permute(ops::reshape(x, {batch, rows, columns, -1, 2, 2}), {0, 3, 1, 4, 2, 5})
          : ops::permute(ops::reshape(x, {batch, rows, columns, 2, 2, -1}), {0, 5, 1, 3, 2, 4});
  x = ops::reshape(x, {batch, -1, 2 * rows, 2 * columns});
  return ops::slice(ops::slice(x, 2, 0, height), 3, 0, width);
}

ops::Rotation rotationFor(RunContext& run, std::int64_t textTokens,
                          const std::vector<PatchGrid>& grids,
                          const std::array<std::int64_t, 3>& axes, double base) {
  std::int64_t tokens = textTokens;
  for (const PatchGrid& grid : grids) tokens += grid.rows * grid.columns;
  return rotationAlong(run, tokens, axes, base, [&](std::int64_t token) {
    if (token < textTokens) return TokenPosition{};
    token -= textTokens;
    auto grid = grids.begin();
    for (; token >= grid->rows * grid->columns; ++grid) token -= grid->rows * grid->columns;
    return TokenPosition{grid->layer, grid->top + token / grid->columns,
                         grid->left + token % grid->columns};
  });
}

}  // namespace gesso::mmdit
