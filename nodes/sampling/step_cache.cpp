#include "engine/sampling/diffusion_model.h"
#include "nodes/sampling/sampling_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "SD 3, FLUX.1 or HiDream."};
constexpr Input<int> interval{.name = "interval",
                              .tooltip =
                                  "The blocks run at one step in this many. Higher is faster, and "
                                  "further from the exact picture.",
                              .initial = 2,
                              .range = {1, 10}};
constexpr Input<double> start{
    .name = "start_percent",
    .tooltip =
        "The fraction of the steps from which any is saved. The first ones lay the picture out.",
    .initial = 0.2,
    .range = {0, 1},
    .step = 0.01};
constexpr Input<double> end{.name = "end_percent",
                            .tooltip = "The fraction from which every step runs again.",
                            .initial = 0.9,
                            .range = {0, 1},
                            .step = 0.01};
constexpr Output<DiffusionModel> result{.name = "MODEL", .tooltip = "The faster model."};

void execute(RunContext& /*run*/, NodeCall& call) {
  DiffusionModel cached = call.get(model);
  cached.stepCache.reset();
  if (!cached.denoiser->canRecall()) {
    throw InputError(
        model.name,
        badInput("StepCache works only on SD 3, FLUX.1 and HiDream. Remove or bypass the node."));
  }
  if (call.get(start) >= call.get(end)) {
    call.warn(end.name, "It ends before it starts, so every step will run. Raise end_percent.");
  } else if (call.get(interval) > 1) {
    cached.stepCache = StepCache{call.get(interval), call.get(start), call.get(end)};
  }
  call.set(result, std::move(cached));
}

}  // namespace

NodeType stepCache() {
  return {{.id = "StepCache",
           .title = "Step Cache",
           .summary = "Saves time by reusing what a transformer's blocks did in an earlier step. "
                      "It changes the picture.",
           .inputs = {model, interval, start, end},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
