#include "nodes/flux2/flux2_nodes.h"

#include <cmath>

#include "engine/families/flux2/describe/family.h"
#include "nodes/custom_sampling/wires.h"
#include "nodes/image/batches.h"

namespace gesso::nodes {
namespace {

constexpr Input<int> sideInput(const char* name, const char* tooltip, int step, Role role) {
  return {.name = name,
          .tooltip = tooltip,
          .initial = 1024,
          .range = {16, widestInput},
          .step = step,
          .unit = "px",
          .role = role};
}

constexpr Input<int> width =
    sideInput("width", "The picture's width, rounded down to a multiple of 16.", 16, Role::Width);
constexpr Input<int> height = sideInput(
    "height", "The picture's height, rounded down to a multiple of 16.", 16, Role::Height);
constexpr Input<int> batchSize{.name = "batch_size",
                               .tooltip = "How many pictures to make at once.",
                               .initial = 1,
                               .range = {1, 4096},
                               .role = Role::BatchSize};
constexpr Output<Latent> latent{.name = "LATENT", .tooltip = "A blank latent."};

constexpr Input<int> steps{.name = "steps",
                           .tooltip = "How many steps the sampler takes. Distilled klein needs 4.",
                           .initial = 20,
                           .range = {1, 4096},
                           .role = Role::Steps};
constexpr Input<int> scheduledWidth =
    sideInput("width", "The width of the picture that is sampled.", 1, Role::None);
constexpr Input<int> scheduledHeight =
    sideInput("height", "The height of the picture that is sampled.", 1, Role::None);
constexpr Output<Sigmas> sigmas{.name = "SIGMAS", .tooltip = "The noise levels, from 1 to 0."};

LatentFormat ownFormat() { return LatentFormat::named(flux2::latentFormatName); }

void makeBlank(RunContext& /*run*/, NodeCall& call) {
  const LatentFormat format = ownFormat();
  const std::int64_t cell = format.scales.pixelsPerCell;
  call.set(latent, {.samples = ops::zeros({call.get(batchSize), format.channels,
                                           call.get(height) / cell, call.get(width) / cell}),
                    .sizedFor = format.scales});
}

// The makers fitted one line in the number of tokens for 10 steps, and one for 200. Other counts
// lie on the line through those two, but for large pictures, which always take the second.
double logShiftFor(double tokens, int stepCount) {
  const double forMany = 0.00016927 * tokens + 0.45666666;
  if (tokens > 4300) return forMany;
  const double forFew = 8.73809524e-05 * tokens + 1.89833333;
  return std::lerp(forFew, forMany, (stepCount - 10) / 190.0);
}

void schedule(RunContext& /*run*/, NodeCall& call) {
  const auto cell = static_cast<double>(ownFormat().scales.pixelsPerCell);
  const double tokens =
      std::nearbyint(call.get(scheduledWidth) / cell * call.get(scheduledHeight) / cell);
  const auto shift = static_cast<float>(std::exp(logShiftFor(tokens, call.get(steps))));
  if (!std::isnormal(shift)) {
    throw InputError(
        scheduledWidth.name,
        badInput("The schedule cannot be worked out for {}×{} pixels. Choose a smaller "
                 "picture.",
                 call.get(scheduledWidth), call.get(scheduledHeight)));
  }
  std::vector<float> levels = ops::evenSteps(1, 0, call.get(steps) + 1);
  for (float& level : levels) level = level > 0 ? shift / (shift + (1 / level - 1)) : 0;
  call.set(sigmas, {std::move(levels)});
}

}  // namespace

void addFlux2Nodes(NodeRegistry& registry) {
  registry.add("latent",
               {{{.id = "EmptyFlux2LatentImage",
                  .title = "Empty Latent Image (128 Channels)",
                  .summary = "Makes a blank latent for FLUX.2 and the models that share its VAE, "
                             "which sets the picture's size.",
                  .inputs = {width, height, batchSize},
                  .outputs = {latent}},
                 makeBlank}});
  registry.add("sampling/custom",
               {{{.id = "Flux2Scheduler",
                  .title = "FLUX.2 Scheduler",
                  .summary = "Makes FLUX.2's noise levels, which stay high for longer in larger "
                             "pictures and in fewer steps.",
                  .inputs = {steps, scheduledWidth, scheduledHeight},
                  .outputs = {sigmas}},
                 schedule}});
}

}  // namespace gesso::nodes
