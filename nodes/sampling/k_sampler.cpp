#include "engine/ops/arithmetic.h"
#include "engine/sampling/sampling_run.h"
#include "engine/sampling/schedulers.h"
#include "nodes/sampling/sampling_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model",
                                      .tooltip = "The model that removes the noise."};
constexpr Input<Seed> seed{.name = "seed",
                           .tooltip = "Chooses the noise. The same seed gives the same picture."};
constexpr Input<int> steps{.name = "steps",
                           .tooltip = "More steps take longer and add detail, up to a point.",
                           .initial = 20,
                           .range = {1, 10000}};
constexpr Input<double> guidance{.name = "cfg",
                                 .tooltip =
                                     "How strongly to follow the prompt. At 1 the negative prompt "
                                     "is ignored, and a step takes half the time.",
                                 .initial = 8,
                                 .range = {0, 100},
                                 .step = 0.1};
constexpr Input<Choice> sampler{
    .name = "sampler_name", .tooltip = "The method that takes each step.", .choices = samplerNames};
constexpr Input<Choice> scheduler{.name = "scheduler",
                                  .tooltip = "How the noise falls from step to step.",
                                  .choices = schedulerNames};
constexpr Input<Conditioning> positive{.name = "positive",
                                       .tooltip = "What the picture should show."};
constexpr Input<Conditioning> negative{.name = "negative", .tooltip = "What it should not."};
constexpr Input<Latent> start{.name = "latent_image", .tooltip = "The latent to start from."};
constexpr Input<double> denoise{
    .name = "denoise",
    .tooltip = "How much of the starting latent to replace. 0 leaves it as it is.",
    .initial = 1,
    .range = {0, 1},
    .step = 0.01};
constexpr Output<Latent> latent{.name = "LATENT", .tooltip = "The finished latent."};

void execute(RunContext& run, NodeCall& call) {
  const Tensor& samples = call.get(start).samples;
  const std::int64_t channels = call.get(model).format.channels;
  if (samples.size(1) != channels) {
    throw InputError(
        start.name,
        badInput(
            "The model takes {} channels, and the latent has {}. Use a latent made for this model.",
            channels, samples.size(1)));
  }
  SamplingRun sampling(run, call.get(model), call.get(positive), call.get(negative), samples,
                       {call.get(seed), call.get(steps), call.get(guidance), call.get(sampler),
                        call.get(scheduler), call.get(denoise)});
  if (const auto saved = call.savedState()) sampling.restoreState(*saved);
  call.reportProgress(sampling.stepsDone(), sampling.stepCount());
  run.repeat(sampling.stepCount() - sampling.stepsDone(), [&](std::int64_t /*round*/) {
    sampling.step();
    // The one wait for the device, between steps. It keeps progress true and a cancel prompt.
    if (!ops::allFinite(sampling.latent())) {
      throw runFailed(
          "Step {} gave NaN or infinite values. Lower cfg and the prompts' weights, or check that "
          "the model is not damaged.",
          sampling.stepsDone());
    }
    call.saveState(sampling.saveState());
    if (call.context().job.wantsPixels) call.showPreview(sampling.preview());
    call.reportProgress(sampling.stepsDone(), sampling.stepCount());
  });
  call.set(latent, {sampling.result()});
}

}  // namespace

NodeType kSampler() {
  return {{.id = "KSampler",
           .title = "KSampler",
           .summary = "Turns noise into a picture's latent, guided by the prompts.",
           .inputs = {model, seed, steps, guidance, sampler, scheduler, positive, negative, start,
                      denoise},
           .outputs = {latent}},
          execute};
}

}  // namespace gesso::nodes
