#include "nodes/latent/latent_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Latent> latent{.name = "latent", .tooltip = "The latent to measure."};
constexpr Output<int> width{.name = "width", .tooltip = "In cells, not pixels."};
constexpr Output<int> height{.name = "height", .tooltip = "In cells, not pixels."};
constexpr Output<int> frames{.name = "frames", .tooltip = "Of each video. A picture has 1."};
constexpr Output<int> batch{.name = "batch_size", .tooltip = "How many pictures or videos it has."};

void execute(RunContext& /*run*/, NodeCall& call) {
  const Latent& given = call.get(latent);
  const std::int64_t each = given.frames > 0 ? framesOfEach(given.frames, given.samples) : 1;
  call.set(width, given.samples.size(3));
  call.set(height, given.samples.size(2));
  call.set(frames, each);
  call.set(batch, given.samples.size(0) / each);
}

}  // namespace

NodeType getLatentSize() {
  return {{.id = "GetLatentSize",
           .title = "Get Latent Size",
           .summary = "Gives a latent's sides, frames and batch size as numbers.",
           .inputs = {latent},
           .outputs = {width, height, frames, batch}},
          execute};
}

}  // namespace gesso::nodes
