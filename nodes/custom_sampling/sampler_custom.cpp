#include <algorithm>

#include "nodes/custom_sampling/custom_sampling_nodes.h"
#include "nodes/custom_sampling/wires.h"

namespace gesso::nodes {
namespace {

using namespace sampling;

constexpr Input<bool> addNoise{
    .name = "add_noise",
    .tooltip = "Turn it off if the latent still has the noise that another sampler left.",
    .initial = true};
constexpr Input<Noise> noise{.name = "noise", .tooltip = "The noise to start with, and its seed."};
constexpr Input<Guider> guider{.name = "guider", .tooltip = "The model and its prompts."};
constexpr Input<Sampler> sampler{.name = "sampler", .tooltip = "The method that takes each step."};
constexpr Input<Sigmas> sigmas{.name = "sigmas", .tooltip = "The noise levels to go through."};
constexpr Output<Latent> output{.name = "output", .tooltip = "The latent at the last level."};
constexpr Output<Latent> denoised{.name = "denoised_output",
                                  .tooltip = "The clean latent that the last step saw in it."};

// No step can start from 0, so a run ends at the first.
std::vector<float> usableLevels(const NodeCall& call) {
  std::vector<float> levels = call.get(sigmas).levels;
  while (levels.size() > 1 && levels.back() == 0 && levels[levels.size() - 2] == 0)
    levels.pop_back();
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (levels[i] > 0 || (levels[i] == 0 && i + 1 == levels.size())) continue;
    throw InputError(
        sigmas.name,
        badInput("Sigma {} of {} is {}. All must be above 0, except that the last may be 0.", i + 1,
                 levels.size(), levels[i]));
  }
  return levels;
}

void execute(RunContext& run, NodeCall& call) {
  sample(run, call, plainGuider(call),
         {call.get(sampler), usableLevels(call), {call.get(noiseSeed), call.get(addNoise)}}, output,
         &denoised);
}

void executeAdvanced(RunContext& run, NodeCall& call) {
  sample(run, call, call.get(guider), {call.get(sampler), usableLevels(call), call.get(noise)},
         output, &denoised);
}

}  // namespace

std::vector<NodeType> samplerCustomNodes() {
  return {
      {{.id = "SamplerCustom",
        .title = "Sampler Custom",
        .summary = "Samples with a sampler and sigmas from other nodes.",
        .inputs = {model, addNoise, noiseSeed, guidance, positive, negative, sampler, sigmas,
                   start},
        .outputs = {output, denoised}},
       execute},
      {{.id = "SamplerCustomAdvanced",
        .title = "Sampler Custom (Advanced)",
        .summary = "Samples with noise, a guider, a sampler and sigmas from other nodes.",
        .inputs = {noise, guider, sampler, sigmas, start},
        .outputs = {output, denoised}},
       executeAdvanced},
  };
}

}  // namespace gesso::nodes
