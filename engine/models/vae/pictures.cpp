#include "engine/models/vae/pictures.h"

#include <algorithm>

#include "engine/layers/tile_grid.h"
#include "engine/models/vae/tiling.h"
#include "engine/ops/arithmetic.h"

namespace gesso {
namespace {

using Work = std::function<Tensor(const Tensor& tile)>;

Tensor finiteOnHost(const RunContext& run, const Tensor& result, const char* what) {
  Tensor values = ops::toHost(result);
  if (ops::allFinite(values)) return values;
  if (run.dtype(Vae::precision) != DType::Float32) throw NeedsFullPrecision();
  throw runFailed(
      "The VAE gave NaN or infinite {}, so its weights may be damaged. Connect another VAE.", what);
}

Tensor fromZeroToOne(Tensor pixels) {
  pixels = pixels + 1.0;
  pixels = pixels / 2;
  return ops::clamp(pixels, 0, 1);
}

// One picture at a time, so that a batch needs no more device memory than a single one.
Tensor inEvenTiles(RunContext& run, const Tensor& x, const TileGrid& grid, std::int64_t longest,
                   const Work& work) {
  const std::int64_t in = grid.inPerCell;
  const std::int64_t out = grid.outPerCell;
  const TileRow down(x.size(1) / in, longest);
  const TileRow across(x.size(2) / in, longest);
  const std::int64_t tiles = down.count() * across.count();
  ops::Assembly result({x.size(0), x.size(1) / in * out, x.size(2) / in * out, grid.outChannels});
  run.repeat(x.size(0) * tiles, [&](std::int64_t piece) {
    const std::int64_t row = piece % tiles / across.count();
    const std::int64_t column = piece % across.count();
    Tensor tile = ops::slice(x, 0, piece / tiles, 1);
    tile = ops::slice(tile, 1, down.start(row) * in, down.length() * in);
    tile = work(ops::slice(tile, 2, across.start(column) * in, across.length() * in));
    if (tiles > 1) {
      tile = tile * ops::fromValues(down.shares(row, out), {-1, 1, 1}) *
             ops::fromValues(across.shares(column, out), {-1, 1});
    }
    result.add(tile, {piece / tiles, down.start(row) * out, across.start(column) * out});
  });
  return result.whole();
}

Tensor inThreePasses(RunContext& run, const Tensor& x, const TileGrid& square, const Work& work) {
  TileGrid wide = square;
  wide.height /= 2;
  wide.width *= 2;
  // Then all three are the same single tile.
  if (std::max(x.size(1), x.size(2)) <= wide.height * wide.inPerCell)
    return square.map(run, x, work);
  TileGrid tall = wide;
  std::swap(tall.height, tall.width);
  Tensor total = wide.map(run, x, work);
  total = total + tall.map(run, x, work);
  total = total + square.map(run, x, work);
  return total / 3;
}

// `asked` is the side of the user's tiles, or 0. `finish` comes before the plan's own tiles are
// blended, and after the user's are.
Tensor throughVae(RunContext& run, const Tensor& x, const TileGrid& asked, const Work& work,
                  Tensor (*finish)(Tensor)) {
  const std::int64_t longer = std::max(x.size(1), x.size(2)) / asked.inPerCell;
  const std::int64_t parts = run.parts(Split::Tiles, TileRow::mostTiles(longer));
  if (asked.width > 0 && parts == 1) return finish(inThreePasses(run, x, asked, work));
  return inEvenTiles(run, x, asked, TileRow::lengthFor(longer, parts),
                     [&](const Tensor& tile) { return finish(work(tile)); });
}

TileGrid gridOf(const std::optional<VaeTiles>& tiles, std::int64_t scale) {
  if (!tiles) return {};
  const std::int64_t side = std::max<std::int64_t>(tiles->size / scale, 2);
  const std::int64_t overlap = tiles->overlap / scale;
  // The narrow tiles must still advance.
  return {.height = side, .width = side, .overlap = overlap < side / 2 ? overlap : side / 4};
}

}  // namespace

Tensor encodePictures(RunContext& run, const Vae& vae, const Tensor& pixels,
                      const std::optional<VaeTiles>& tiles) {
  const std::int64_t scale = vae.scale();
  if (pixels.size(1) < scale || pixels.size(2) < scale) {
    throw badInput(
        "The picture is {}×{}, and the VAE needs {} pixels on each side. Use a larger one.",
        pixels.size(2), pixels.size(1), scale);
  }
  Tensor cropped = ops::slice(pixels, 3, 0, 3);
  for (const int side : {1, 2}) {
    const std::int64_t spare = pixels.size(side) % scale;
    cropped = ops::slice(cropped, side, spare / 2, pixels.size(side) - spare);
  }
  TileGrid grid = gridOf(tiles, scale);
  grid.inPerCell = scale;
  grid.outChannels = vae.latentChannels();
  const auto encode = [&](const Tensor& tile) {
    return ops::toChannelsLast(finiteOnHost(run, vae.encode(run, tile * 2 + -1.0), "values"));
  };
  return ops::toChannelsFirst(
      throughVae(run, cropped, grid, encode, [](Tensor latent) { return latent; }));
}

Tensor decodePictures(RunContext& run, const Vae& vae, const Tensor& latents,
                      const std::optional<VaeTiles>& tiles) {
  if (vae.latentChannels() != latents.size(1)) {
    throw badInput(
        "The VAE takes {} channels, and the latent has {}. Connect the VAE made for this model.",
        vae.latentChannels(), latents.size(1));
  }
  TileGrid grid = gridOf(tiles, vae.scale());
  grid.outPerCell = vae.scale();
  const auto decode = [&](const Tensor& tile) {
    return finiteOnHost(run, vae.decode(run, ops::toChannelsFirst(tile)), "pixels");
  };
  return throughVae(run, ops::toChannelsLast(latents), grid, decode, fromZeroToOne);
}

}  // namespace gesso
