#include "engine/models/vae/pictures.h"
#include "nodes/latent/latent_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> pixels{
    .name = "pixels", .tooltip = "The picture. It is cropped about its centre to a multiple of 8."};
constexpr Input<Vae> vae{.name = "vae", .tooltip = "The VAE made for the model that will sample."};
constexpr Output<Latent> latent{.name = "LATENT", .tooltip = "The picture as a latent."};

void execute(RunContext& run, NodeCall& call) {
  const Vae& encoder = call.get(vae);
  const Tensor& pictures = call.get(pixels).pixels;
  blaming(vae, [&] { encoder.requireEncoder(); });
  call.set(latent, {blaming(pixels, [&] { return encodePictures(run, encoder, pictures); })});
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
