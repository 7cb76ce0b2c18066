#include "nodes/latent/latent_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent to repaint a part of."};
constexpr Input<ImageMask> mask{
    .name = "mask", .tooltip = "White is repainted. It is stretched to the latent's size."};
constexpr Output<Latent> latent{.name = "LATENT",
                                .tooltip = "The latent with its mask, for a sampler."};

void execute(RunContext& /*run*/, NodeCall& call) {
  const Tensor& values = call.get(mask).values;
  Latent result = call.get(samples);
  result.noiseMask = ops::reshape(values, {values.size(0), 1, values.size(1), values.size(2)});
  call.set(latent, std::move(result));
}

}  // namespace

NodeType setLatentNoiseMask() {
  return {{.id = "SetLatentNoiseMask",
           .title = "Set Latent Noise Mask",
           .summary = "Lets a sampler repaint only the masked part of a latent.",
           .inputs = {samples, mask},
           .outputs = {latent}},
          execute};
}

}  // namespace gesso::nodes
