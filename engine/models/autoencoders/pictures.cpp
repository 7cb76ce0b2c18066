#include "engine/models/autoencoders/pictures.h"

#include <algorithm>

#include "engine/models/autoencoders/tiling.h"
#include "engine/models/layers/tile_grid.h"
#include "engine/ops/arithmetic.h"

namespace gesso {
namespace {

using Work = std::function<Tensor(const Tensor& tile)>;

Tensor finite(const RunContext& run, Tensor values, const char* what) {
  if (ops::allFinite(values)) return values;
  if (run.dtype(Autoencoder::precision) != DType::Float32) throw NeedsFullPrecision();
  throw runFailed(
      "The VAE gave NaN or infinite {}, so its weights may be damaged. Connect another VAE.", what);
}

Tensor fromZeroToOne(Tensor pixels) {
  pixels = pixels + 1.0;
  pixels = pixels / 2;
  return ops::clamp(pixels, 0, 1);
}

// So that a batch needs no more device memory than a single picture.
Tensor oneByOne(RunContext& run, const Tensor& x, const Work& work) {
  std::optional<ops::Assembly> result;
  run.repeat(x.size(0), [&](std::int64_t index) {
    const Tensor one = work(ops::slice(x, 0, index, 1));
    if (!result) result.emplace(Shape{x.size(0), one.size(1), one.size(2), one.size(3)});
    result->add(one, {index});
  });
  return result->whole();
}

// `x` is some frames, and each tile has all of them. `work` makes `outFrames` of those, at the
// scales of `grid`. `longest` is in cells.
Tensor inEvenTiles(RunContext& run, const Tensor& x, std::int64_t longest, const TileGrid& grid,
                   std::int64_t outFrames, const Work& work) {
  const std::int64_t in = grid.inPerCell;
  const std::int64_t out = grid.outPerCell;
  const TileRow down(x.size(1) / in, longest);
  const TileRow across(x.size(2) / in, longest);
  const std::int64_t tiles = down.count() * across.count();
  ops::Assembly result({outFrames, x.size(1) / in * out, x.size(2) / in * out, grid.outChannels});
  run.repeat(tiles, [&](std::int64_t index) {
    const std::int64_t row = index / across.count();
    const std::int64_t column = index % across.count();
    Tensor tile = ops::slice(x, 1, down.start(row) * in, down.length() * in);
    tile = work(ops::slice(tile, 2, across.start(column) * in, across.length() * in));
    if (tiles > 1) {
      tile = tile * ops::fromValues(down.shares(row, out), {-1, 1, 1}) *
             ops::fromValues(across.shares(column, out), {-1, 1});
    }
    result.add(tile, {0, down.start(row) * out, across.start(column) * out});
  });
  return result.whole();
}

// In cells. `asked` has a width of 0 unless the user wants tiles.
std::int64_t videoTileSide(const Tensor& x, const TileGrid& asked) {
  const std::int64_t longer = std::max(x.size(1), x.size(2)) / asked.inPerCell;
  return asked.width > 0 ? std::max(asked.width, TileRow::shortestFor(longer)) : longer;
}

// How many frames each video has, how many of those a VAE reads, and how many it makes of them.
struct FrameCounts {
  std::int64_t given;
  std::int64_t read;
  std::int64_t made;
};

// For a VAE with a time axis, which takes each video whole.
Tensor videoByVideo(RunContext& run, const Tensor& x, const FrameCounts& frames,
                    const TileGrid& asked, const Work& work) {
  const std::int64_t videos = x.size(0) / frames.given;
  const auto side = [&](int axis) { return x.size(axis) / asked.inPerCell * asked.outPerCell; };
  ops::Assembly result({videos * frames.made, side(1), side(2), asked.outChannels});
  run.repeat(videos, [&](std::int64_t video) {
    result.add(inEvenTiles(run, ops::slice(x, 0, video * frames.given, frames.read),
                           videoTileSide(x, asked), asked, frames.made, work),
               {video * frames.made});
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

Tensor inTiles(RunContext& run, const Autoencoder& vae, const Tensor& x, const TileGrid& square,
               const Work& work) {
  return vae.scales().hasTimeAxis() ? square.map(run, x, work)
                                    : inThreePasses(run, x, square, work);
}

void requireVideos(const Autoencoder& vae, std::int64_t frames) {
  if (vae.takesVideos()) return;
  throw badInput(
      "Gesso cannot run video through a causal VAE yet, and this is a video of {} frames. Give it "
      "single pictures.",
      frames);
}

Tensor withChannels(const Tensor& pixels, std::int64_t channels) {
  if (pixels.size(3) >= channels) return ops::slice(pixels, 3, 0, channels);
  return ops::concat(pixels, ops::zeros({pixels.size(0), pixels.size(1), pixels.size(2), 1}) + 1.0,
                     3);
}

// Each video whole, or in runs of frames if it is very large. The runs decide the result, so they
// depend on sizes alone.
Tensor throughVideoDecoder(RunContext& run, const Tensor& x, std::int64_t frames,
                           const TileGrid& asked, const Work& work) {
  // Its maps have up to 256 channels at full size, and many kernels count elements in 32 bits.
  constexpr std::int64_t mostPixels = INT32_MAX / 256;
  const std::int64_t side = videoTileSide(x, asked);
  const std::int64_t scale = asked.outPerCell;
  const std::int64_t most = std::max<std::int64_t>(
      mostPixels / (std::min(side, x.size(1)) * std::min(side, x.size(2)) * scale * scale), 1);
  const std::int64_t parts = (frames + most - 1) / most;

  ops::Assembly result({x.size(0), x.size(1) * scale, x.size(2) * scale, asked.outChannels});
  run.repeat(x.size(0) / frames, [&](std::int64_t video) {
    // As even as can be, since a frame that is left over would have no neighbours.
    const auto decodeRuns = [&](std::int64_t first, std::int64_t count, std::int64_t length) {
      run.repeat(count, [&](std::int64_t index) {
        const std::int64_t start = video * frames + first + index * length;
        result.add(inEvenTiles(run, ops::slice(x, 0, start, length), side, asked, length, work),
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

Tensor encodePictures(RunContext& run, const Autoencoder& vae, const Tensor& pixels,
                      const std::optional<VaeTiles>& tiles, std::int64_t frames) {
  const LatentScales scales = vae.scales();
  const std::int64_t scale = scales.pixelsPerCell;
  if (pixels.size(1) < scale || pixels.size(2) < scale) {
    throw badInput(
        "The picture is {}×{}, and the VAE needs {} pixels on each side. Use a larger one.",
        pixels.size(2), pixels.size(1), scale);
  }
  Tensor cropped = withChannels(pixels, vae.pixelChannels());
  for (const int side : {1, 2}) {
    const std::int64_t spare = pixels.size(side) % scale;
    cropped = ops::slice(cropped, side, spare / 2, pixels.size(side) - spare);
  }
  TileGrid grid = gridOf(tiles, scale);
  grid.inPerCell = scale;
  grid.outChannels = vae.latentChannels();
  const auto encode = [&](const Tensor& tile) {
    return ops::toChannelsLast(finite(run, vae.encode(run, tile * 2 + -1.0), "values"));
  };
  if (scales.hasTimeAxis() && frames > 1) {
    requireVideos(vae, frames);
    const std::int64_t made = scales.latentFrames(frames);
    return ops::toChannelsFirst(
        videoByVideo(run, cropped, {frames, scales.pictureFrames(made), made}, grid, encode));
  }
  return ops::toChannelsFirst(tiles ? inTiles(run, vae, cropped, grid, encode)
                                    : oneByOne(run, cropped, encode));
}

Tensor decodePictures(RunContext& run, const Autoencoder& vae, const Tensor& latents,
                      const std::optional<VaeTiles>& tiles, std::int64_t frames) {
  if (vae.latentChannels() != latents.size(1)) {
    throw badInput(
        "The VAE takes {} channels, and the latent has {}. Connect the VAE made for this model.",
        vae.latentChannels(), latents.size(1));
  }
  TileGrid grid = gridOf(tiles, vae.scales().pixelsPerCell);
  grid.outPerCell = vae.scales().pixelsPerCell;
  grid.outChannels = vae.pixelChannels();
  const auto decode = [&](const Tensor& tile) {
    return finite(run, vae.decode(run, ops::toChannelsFirst(tile)), "pixels");
  };
  const auto picture = [&](const Tensor& latent) { return fromZeroToOne(decode(latent)); };
  const Tensor x = ops::toChannelsLast(latents);
  if (vae.scales().hasTimeAxis() && frames > 1) {
    requireVideos(vae, frames);
    return videoByVideo(run, x, {frames, frames, vae.scales().pictureFrames(frames)}, grid,
                        picture);
  }
  if (vae.blendsFrames())
    return throughVideoDecoder(run, x, frames > 0 ? frames : x.size(0), grid, picture);
  return tiles ? fromZeroToOne(inTiles(run, vae, x, grid, decode)) : oneByOne(run, x, picture);
}

}  // namespace gesso
