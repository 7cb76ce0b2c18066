#include "engine/sampling/diffusion_model.h"
#include "nodes/sampling/sampling_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "The model to change."};
constexpr Input<double> amount{
    .name = "multiplier",
    .tooltip = "How far to bring the guided estimate back to the prompt's own contrast.",
    .initial = 0.7,
    .range = {0, 1},
    .step = 0.01};
constexpr Output<DiffusionModel> changed{.name = "MODEL", .tooltip = "The model, for a sampler."};

void execute(RunContext& /*run*/, NodeCall& call) {
  DiffusionModel result = call.get(model);
  result.guidanceRescale = call.get(amount);
  call.set(changed, std::move(result));
}

}  // namespace

NodeType rescaleCfg() {
  return {
      {.id = "RescaleCFG",
       .title = "Rescale CFG",
       .summary = "Keeps a high cfg from burning the picture, above all with v-prediction models.",
       .inputs = {model, amount},
       .outputs = {changed}},
      execute};
}

}  // namespace gesso::nodes
