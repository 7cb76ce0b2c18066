#include "engine/models/vae/vae.h"
#include "nodes/latent/latent_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent to decode."};
constexpr Input<Vae> vae{.name = "vae", .tooltip = "The VAE made for the latent's model."};
constexpr Output<Image> image{.name = "IMAGE", .tooltip = "The decoded picture."};

void execute(RunContext& run, NodeCall& call) {
  const Tensor& latents = call.get(samples).samples;
  const Vae& decoder = call.get(vae);
  if (decoder.latentChannels() != latents.size(1)) {
    throw InputError(vae.name, badInput("The VAE takes {} channels, and the latent has {}. Connect "
                                        "the VAE made for this model.",
                                        decoder.latentChannels(), latents.size(1)));
  }
  // One at a time, so that a batch needs no more device memory than a single picture.
  std::vector<Tensor> pictures;
  for (std::int64_t i = 0; i < latents.size(0); ++i) {
    const Tensor pixels =
        ops::convert(decoder.decode(run, ops::slice(latents, 0, i, 1)), DType::Float32);
    if (!ops::allFinite(pixels)) {
      throw runFailed(
          "The VAE gave NaN or infinite pixels, so its weights may be damaged. Connect another "
          "VAE.");
    }
    pictures.push_back(ops::toHost(ops::clamp((pixels + 1.0) / 2, 0, 1)));
  }
  call.set(image, {ops::concat(pictures, 0)});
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
