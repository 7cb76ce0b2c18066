#include "engine/models/autoencoders/pictures.h"
#include "nodes/latent/latent_nodes.h"
#include "nodes/latent/tile_inputs.h"

namespace gesso::nodes {
namespace {

using namespace tiling;

constexpr Input<Image> pixels{
    .name = "pixels",
    .tooltip = "The picture. It is cropped about its centre to whole cells of the latent."};
constexpr Input<Autoencoder> vae{.name = "vae",
                                 .tooltip = "The VAE made for the model that will sample."};
constexpr Input<int> tileSize{.name = "tile_size",
                              .tooltip =
                                  "The side of a tile. Wide and tall tiles of the same area are "
                                  "averaged with these, to hide the seams.",
                              .initial = 512,
                              .range = {64, 4096},
                              .step = 64,
                              .unit = "px"};
constexpr Output<Latent> latent{.name = "LATENT", .tooltip = "The picture as a latent."};

void encode(RunContext& run, NodeCall& call, const std::optional<VaeTiles>& tiles) {
  const Autoencoder& encoder = call.get(vae);
  const Tensor& pictures = call.get(pixels).pixels;
  blaming(vae, [&] { encoder.requireEncoder(); });
  const LatentScales scales = encoder.scales();
  // As in ComfyUI, a VAE that takes videos takes a plain batch as one. To any other it is stills.
  const std::int64_t marked = call.get(pixels).frames;
  const bool isVideo = encoder.takesVideos() || (scales.hasTimeAxis() && marked > 0);
  const std::int64_t frames = isVideo ? framesOfEach(marked, pictures) : 1;
  const std::int64_t latentFrames = scales.latentFrames(frames);
  if (const std::int64_t read = scales.pictureFrames(latentFrames);
      encoder.takesVideos() && read < frames) {
    call.warn(
        pixels.name,
        formatted("This VAE takes the pictures as a video, and reads only the first {} of {}. "
                  "Give {} or {}.",
                  read, frames, read, read + scales.framesPerCell));
  }
  const auto encoded = [&] { return encodePictures(run, encoder, pictures, tiles, frames); };
  call.set(latent, {.samples = blaming(pixels, encoded),
                    .frames = scales.hasTimeAxis() ? latentFrames : 0});
  if (tiles) noteTiles(call, call.get(tileSize), pictures, scales.hasTimeAxis());
}

void whole(RunContext& run, NodeCall& call) { encode(run, call, {}); }

void tiled(RunContext& run, NodeCall& call) {
  encode(run, call, VaeTiles{call.get(tileSize), call.get(overlap)});
}

}  // namespace

NodeType vaeEncode() {
  return {{.id = "VAEEncode",
           .title = "VAE Encode",
           .summary = "Turns an image into a latent, for image to image.",
           .inputs = {pixels, vae},
           .outputs = {latent}},
          whole};
}

NodeType vaeEncodeTiled() {
  return {{.id = "VAEEncodeTiled",
           .title = "VAE Encode (Tiled)",
           .summary = "Encodes in tiles of your choice, which changes the result. VAE Encode is "
                      "exact, and fits as small a budget.",
           .inputs = {pixels, vae, tileSize, overlap, temporalSize, temporalOverlap},
           .outputs = {latent}},
          tiled};
}

}  // namespace gesso::nodes
