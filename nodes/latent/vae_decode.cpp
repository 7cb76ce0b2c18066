#include "engine/models/vae/pictures.h"
#include "nodes/latent/latent_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent to decode."};
constexpr Input<Vae> vae{.name = "vae", .tooltip = "The VAE made for the latent's model."};
constexpr Output<Image> image{.name = "IMAGE", .tooltip = "The decoded picture."};

void execute(RunContext& run, NodeCall& call) {
  const Vae& decoder = call.get(vae);
  const Tensor& latents = call.get(samples).samples;
  call.set(image, {blaming(vae, [&] { return decodePictures(run, decoder, latents); })});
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
