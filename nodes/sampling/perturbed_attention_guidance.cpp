#include "engine/sampling/diffusion_model.h"
#include "nodes/sampling/sampling_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "SD 1, SD 2 or SDXL."};
constexpr Input<double> scale{
    .name = "scale",
    .tooltip = "How strongly to steer. Above 0, each step runs the prompt once more.",
    .initial = 3,
    .range = {0, 100},
    .step = 0.01};
constexpr Output<DiffusionModel> changed{.name = "MODEL", .tooltip = "The model, for a sampler."};

void execute(RunContext& /*run*/, NodeCall& call) {
  DiffusionModel result = call.get(model);
  if (call.get(scale) != 0 && !result.denoiser->follows(Steering::PerturbedAttention)) {
    throw InputError(model.name,
                     badInput("PerturbedAttentionGuidance works only on SD 1, SD 2 and SDXL, with "
                              "attention in the middle of the UNet. Remove or bypass the node."));
  }
  result.perturbedGuidance += call.get(scale);
  call.set(changed, std::move(result));
}

}  // namespace

NodeType perturbedAttentionGuidance() {
  return {{.id = "PerturbedAttentionGuidance",
           .title = "Perturbed-Attention Guidance",
           .summary =
               "Improves structure by steering away from an estimate made without self-attention.",
           .inputs = {model, scale},
           .outputs = {changed}},
          execute};
}

}  // namespace gesso::nodes
