#include "engine/models/autoencoders/pictures.h"
#include "nodes/latent/latent_nodes.h"
#include "nodes/latent/tile_inputs.h"

namespace gesso::nodes {
namespace {

using namespace tiling;

constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent to decode."};
constexpr Input<Autoencoder> vae{.name = "vae", .tooltip = "The VAE made for the latent's model."};
constexpr Input<int> tileSize{.name = "tile_size",
                              .tooltip =
                                  "The side of a tile. Wide and tall tiles of the same area are "
                                  "averaged with these, to hide the seams.",
                              .initial = 512,
                              .range = {64, 4096},
                              .step = 32,
                              .unit = "px"};
constexpr Output<Image> image{.name = "IMAGE", .tooltip = "The decoded picture."};

void decode(RunContext& run, NodeCall& call, const std::optional<VaeTiles>& tiles) {
  const Autoencoder& decoder = call.get(vae);
  const Tensor& latents = call.get(samples).samples;
  const std::int64_t marked = call.get(samples).frames;
  const std::int64_t frames = marked > 0 ? framesOfEach(marked, latents) : 0;
  const Tensor pixels =
      blaming(vae, [&] { return decodePictures(run, decoder, latents, tiles, frames); });
  const LatentScales scales = decoder.scales();
  if (tiles)
    noteTiles(call, call.get(tileSize), pixels, decoder.blendsFrames() || scales.hasTimeAxis());
  // Stills stay a plain batch.
  const std::int64_t decoded = frames > 1 ? scales.pictureFrames(frames) : 0;
  call.set(image, {pixels, scales.hasTimeAxis() ? decoded : marked});
}

void whole(RunContext& run, NodeCall& call) { decode(run, call, {}); }

void tiled(RunContext& run, NodeCall& call) {
  const int size = call.get(tileSize);
  decode(run, call, VaeTiles{size, std::min(call.get(overlap), size / 4)});
}

}  // namespace

NodeType vaeDecode() {
  return {{.id = "VAEDecode",
           .title = "VAE Decode",
           .summary = "Turns a latent into an image.",
           .inputs = {samples, vae},
           .outputs = {image}},
          whole};
}

NodeType vaeDecodeTiled() {
  return {{.id = "VAEDecodeTiled",
           .title = "VAE Decode (Tiled)",
           .summary = "Decodes in tiles of your choice, which changes the result. VAE Decode is "
                      "exact, and fits as small a budget.",
           .inputs = {samples, vae, tileSize, overlap, temporalSize, temporalOverlap},
           .outputs = {image}},
          tiled};
}

}  // namespace gesso::nodes
