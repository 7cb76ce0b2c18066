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

// `together` pictures at a time, so that a batch needs no more device memory than a single one.
Tensor inEvenTiles(RunContext& run, const Tensor& x, const TileGrid& grid, std::int64_t longest,
                   const Work& work, std::int64_t together = 1) {
  const std::int64_t in = grid.inPerCell;
  const std::int64_t out = grid.outPerCell;
  const TileRow down(x.size(1) / in, longest);
  const TileRow across(x.size(2) / in, longest);
  const std::int64_t tiles = down.count() * across.count();
  ops::Assembly result({x.size(0), x.size(1) / in * out, x.size(2) / in * out, grid.outChannels});
  run.repeat(x.size(0) / together * tiles, [&](std::int64_t piece) {
    const std::int64_t row = piece % tiles / across.count();
    const std::int64_t column = piece % across.count();
    const std::int64_t first = piece / tiles * together;
    Tensor tile = ops::slice(x, 0, first, together);
    tile = ops::slice(tile, 1, down.start(row) * in, down.length() * in);
    tile = work(ops::slice(tile, 2, across.start(column) * in, across.length() * in));
    if (tiles > 1) {
      tile = tile * ops::fromValues(down.shares(row, out), {-1, 1, 1}) *
             ops::fromValues(across.shares(column, out), {-1, 1});
    }
    result.add(tile, {first, down.start(row) * out, across.start(column) * out});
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

// Each video whole, unless the plan or its size needs it in runs of frames.
Tensor throughVideoDecoder(RunContext& run, const Tensor& x, std::int64_t frames,
                           const TileGrid& asked, const Work& work) {
  constexpr std::int64_t fewestFrames = 4;
  // Its maps have up to 256 channels at full size, and many kernels count elements in 32 bits.
  constexpr std::int64_t mostPixels = INT32_MAX / 256;
  const std::int64_t longer = std::max(x.size(1), x.size(2));
  std::int64_t side =
      TileRow::lengthFor(longer, run.parts(Split::Tiles, TileRow::mostTiles(longer)));
  if (asked.width > 0)
    side = std::min(side,
                    std::max(asked.width, TileRow::lengthFor(longer, TileRow::mostTiles(longer))));
  const std::int64_t scale = asked.outPerCell;
  const std::int64_t most = std::max<std::int64_t>(
      mostPixels / (std::min(side, x.size(1)) * std::min(side, x.size(2)) * scale * scale), 1);
  const std::int64_t parts =
      std::max(run.parts(Split::Frames, frames / fewestFrames), (frames + most - 1) / most);

  ops::Assembly result({x.size(0), x.size(1) * scale, x.size(2) * scale, asked.outChannels});
  run.repeat(x.size(0) / frames, [&](std::int64_t video) {
    // As even as can be, since a frame that is left over would have no neighbours.
    const auto decodeRuns = [&](std::int64_t first, std::int64_t count, std::int64_t length) {
      run.repeat(count, [&](std::int64_t index) {
        const std::int64_t start = video * frames + first + index * length;
        result.add(inEvenTiles(run, ops::slice(x, 0, start, length), asked, side, work, length),
                   {start});
      });
    };
    const std::int64_t longRuns = frames % parts;
    decodeRuns(0, longRuns, frames / parts + 1);
    decodeRuns(longRuns * (frames / parts + 1), parts - longRuns, frames / parts);
  });
  return result.whole();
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
                      const std::optional<VaeTiles>& tiles, std::int64_t frames) {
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
  if (vae.isForVideo()) {
    return throughVideoDecoder(run, ops::toChannelsLast(latents),
                               frames > 0 ? frames : latents.size(0), grid,
                               [&](const Tensor& tile) { return fromZeroToOne(decode(tile)); });
  }
  return throughVae(run, ops::toChannelsLast(latents), grid, decode, fromZeroToOne);
}

}  // namespace gesso
