#include "engine/models/vae/tiling.h"
#include "engine/models/vae/vae.h"
#include "nodes/latent/latent_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> pixels{
    .name = "pixels", .tooltip = "The picture. It is cropped about its centre to a multiple of 8."};
constexpr Input<Vae> vae{.name = "vae", .tooltip = "The VAE made for the model that will sample."};
constexpr Output<Latent> latent{.name = "LATENT", .tooltip = "The picture as a latent."};

// On the host. `picture` is from 0 to 1.
Tensor encoded(RunContext& run, const Vae& encoder, const Tensor& picture) {
  Tensor mean = ops::toHost(blaming(vae, [&] { return encoder.encode(run, picture * 2 + -1.0); }));
  if (ops::allFinite(mean)) return mean;
  if (run.dtype(Vae::precision) != DType::Float32) throw NeedsFullPrecision();
  throw runFailed(
      "The VAE gave NaN or infinite values, so its weights may be damaged. Connect another VAE.");
}

void execute(RunContext& run, NodeCall& call) {
  const Tensor pictures = call.get(pixels).rgb();
  const Vae& encoder = call.get(vae);
  const std::int64_t scale = encoder.scale();
  const std::int64_t height = pictures.size(1) / scale;
  const std::int64_t width = pictures.size(2) / scale;
  if (height == 0 || width == 0) {
    throw InputError(pixels.name,
                     badInput("The picture is {}×{}, and the VAE needs {} pixels on each side. "
                              "Use a larger one.",
                              pictures.size(2), pictures.size(1), scale));
  }
  const std::int64_t top = pictures.size(1) % scale / 2;
  const std::int64_t left = pictures.size(2) % scale / 2;
  const std::int64_t longer = std::max(height, width);
  const std::int64_t longest =
      TileRow::lengthFor(longer, run.parts(Split::Tiles, TileRow::mostTiles(longer)));
  const TileRow down(height, longest);
  const TileRow across(width, longest);
  const std::int64_t tiles = down.count() * across.count();
  ops::Assembly latents({pictures.size(0), encoder.latentChannels(), height, width});
  // One picture at a time, so that a batch needs no more device memory than a single one.
  run.repeat(pictures.size(0) * tiles, [&](std::int64_t piece) {
    const std::int64_t row = piece % tiles / across.count();
    const std::int64_t column = piece % across.count();
    Tensor tile = ops::slice(pictures, 0, piece / tiles, 1);
    tile = ops::slice(tile, 1, top + down.start(row) * scale, down.length() * scale);
    tile = ops::slice(tile, 2, left + across.start(column) * scale, across.length() * scale);
    tile = encoded(run, encoder, tile);
    if (tiles > 1) {
      tile = tile * ops::fromValues(down.shares(row, 1), {-1, 1}) *
             ops::fromValues(across.shares(column, 1), {-1});
    }
    latents.add(tile, {piece / tiles, 0, down.start(row), across.start(column)});
  });
  call.set(latent, {latents.whole()});
}

}  // namespace

NodeType vaeEncode() {
  return {{.id = "VAEEncode",
           .title = "VAE Encode",
           .summary = "Turns an image into a latent, for image to image.",
           .inputs = {pixels, vae},
           .outputs = {latent}},
          execute};
}

}  // namespace gesso::nodes
