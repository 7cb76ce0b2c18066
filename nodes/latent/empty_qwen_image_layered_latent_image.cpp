#include "nodes/latent/latent_nodes.h"
#include "nodes/latent/latents.h"

namespace gesso::nodes {
namespace {

constexpr Input<int> side(const char* name, const char* tooltip, Role role) {
  return {.name = name,
          .tooltip = tooltip,
          .initial = 640,
          .range = {16, 16384},
          .step = 16,
          .unit = "px",
          .role = role};
}

constexpr auto width = side("width", "The width of each layer.", Role::Width);
constexpr auto height = side("height", "The height of each layer.", Role::Height);
constexpr Input<int> layers{.name = "layers",
                            .tooltip = "How many layers follow the whole picture.",
                            .initial = 3,
                            .range = {0, 16384}};
constexpr Input<int> batchSize{.name = "batch_size",
                               .tooltip = "How many sets of layers to make at once.",
                               .initial = 1,
                               .range = {1, 4096},
                               .role = Role::BatchSize};
constexpr Output<Latent> latent{
    .name = "LATENT",
    .tooltip = "A blank latent, whose frames are the layers. LatentCutToBatch makes them stills."};

void execute(RunContext& /*run*/, NodeCall& call) {
  const std::int64_t frames = call.get(layers) + 1;
  call.set(latent, {.samples = ops::zeros({call.get(batchSize) * frames, 16,
                                           toCells(call.get(height)), toCells(call.get(width))}),
                    .frames = frames});
}

}  // namespace

NodeType emptyQwenImageLayeredLatentImage() {
  return {{.id = "EmptyQwenImageLayeredLatentImage",
           .title = "Empty Layered Latent",
           .summary = "Makes a blank latent for Qwen-Image-Layered, which sets the layers' size "
                      "and number.",
           .inputs = {width, height, layers, batchSize},
           .outputs = {latent}},
          execute};
}

}  // namespace gesso::nodes
