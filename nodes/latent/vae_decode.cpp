#include "engine/models/vae/tiling.h"
#include "engine/models/vae/vae.h"
#include "nodes/latent/latent_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent to decode."};
constexpr Input<Vae> vae{.name = "vae", .tooltip = "The VAE made for the latent's model."};
constexpr Output<Image> image{.name = "IMAGE", .tooltip = "The decoded picture."};

// On the host, from 0 to 1.
Tensor decoded(RunContext& run, const Vae& decoder, const Tensor& latent) {
  const Tensor pixels = ops::convert(decoder.decode(run, latent), DType::Float32);
  if (ops::allFinite(pixels)) return ops::toHost(ops::clamp((pixels + 1.0) / 2, 0, 1));
  if (run.dtype(Vae::precision) != DType::Float32) throw NeedsFullPrecision();
  throw runFailed(
      "The VAE gave NaN or infinite pixels, so its weights may be damaged. Connect another VAE.");
}

void execute(RunContext& run, NodeCall& call) {
  const Tensor& latents = call.get(samples).samples;
  const Vae& decoder = call.get(vae);
  if (decoder.latentChannels() != latents.size(1)) {
    throw InputError(vae.name, badInput("The VAE takes {} channels, and the latent has {}. Connect "
                                        "the VAE made for this model.",
                                        decoder.latentChannels(), latents.size(1)));
  }
  const std::int64_t longer = std::max(latents.size(2), latents.size(3));
  const std::int64_t longest =
      TileRow::lengthFor(longer, run.parts(Split::Tiles, TileRow::mostTiles(longer)));
  const TileRow down(latents.size(2), longest);
  const TileRow across(latents.size(3), longest);
  const std::int64_t tiles = down.count() * across.count();
  const std::int64_t scale = decoder.scale();
  ops::Assembly pictures({latents.size(0), latents.size(2) * scale, latents.size(3) * scale, 3});
  // One picture at a time, so that a batch needs no more device memory than a single one.
  run.repeat(latents.size(0) * tiles, [&](std::int64_t piece) {
    const std::int64_t row = piece % tiles / across.count();
    const std::int64_t column = piece % across.count();
    Tensor tile = ops::slice(latents, 0, piece / tiles, 1);
    tile = ops::slice(tile, 2, down.start(row), down.length());
    tile = decoded(run, decoder, ops::slice(tile, 3, across.start(column), across.length()));
    if (tiles > 1) {
      tile = tile * ops::fromValues(down.shares(row, scale), {-1, 1, 1}) *
             ops::fromValues(across.shares(column, scale), {-1, 1});
    }
    pictures.add(tile, {piece / tiles, down.start(row) * scale, across.start(column) * scale});
  });
  call.set(image, {pictures.whole()});
}

}  // namespace

NodeType vaeDecode() {
  return {{.id = "VAEDecode",
           .title = "VAE Decode",
           .summary = "Turns a latent into an image.",
           .inputs = {samples, vae},
           .outputs = {image}},
          execute};
}

}  // namespace gesso::nodes
