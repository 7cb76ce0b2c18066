#include "engine/sampling/diffusion_model.h"
#include "nodes/sampling/sampling_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "The model to describe."};
constexpr Input<Choice> discreteKind{.name = "sampling",
                                     .tooltip = "What the network was trained to output.",
                                     .among = "eps|v_prediction|lcm|x0|img_to_img"};
constexpr Input<bool> zeroTerminalSnr{
    .name = "zsnr", .tooltip = "Whether it was trained up to pure noise (zero terminal SNR)."};
constexpr Input<Choice> continuousKind{
    .name = "sampling",
    .tooltip = discreteKind.tooltip,
    .among = "v_prediction|edm|edm_playground_v2.5|eps|cosmos_rflow"};
constexpr Input<double> highest{.name = "sigma_max",
                                .tooltip = "The highest noise level that it knows.",
                                .initial = 120,
                                .range = {0, 1000},
                                .step = 0.001};
constexpr Input<double> lowest{.name = "sigma_min",
                               .tooltip = "The lowest, which must be above 0.",
                               .initial = 0.002,
                               .range = {0, 1000},
                               .step = 0.001};
constexpr Output<DiffusionModel> described{.name = "MODEL",
                                           .tooltip = "The same weights, sampled in this way."};

Prediction predictionOf(std::string_view kind) {
  if (kind == "v_prediction") return Prediction::Velocity;
  if (kind == "lcm") return Prediction::Consistency;
  if (kind == "x0") return Prediction::Clean;
  if (kind == "img_to_img") return Prediction::CleanFromUnscaled;
  if (kind == "cosmos_rflow") return Prediction::Flow;
  return kind.starts_with("edm") ? Prediction::Edm : Prediction::Noise;
}

LatentFormat playgroundFormat() {
  return {.scale = 0.5,
          .previewKernel = {0.3920F, -0.2634F, 0.0568F, -0.3112F,  // Red
                            0.4054F, -0.0196F, 0.1687F, -0.2359F,  // Green
                            0.4549F, 0.0653F, -0.0755F, -0.2076F},
          .previewDecoder = "taesdxl",
          .means = {-1.6574F, 1.886F, -1.383F, 2.5155F},
          .deviations = {8.4927F, 5.9022F, 6.5498F, 5.2299F}};
}

void executeDiscrete(RunContext& /*run*/, NodeCall& call) {
  DiffusionModel result = call.get(model);
  Betas betas = result.schedule.betas();
  betas.zeroTerminalSnr = call.get(zeroTerminalSnr);
  result.schedule = NoiseSchedule(betas);
  result.prediction = predictionOf(call.get(discreteKind));
  if (result.prediction == Prediction::Consistency) result.schedule = result.schedule.distilled();
  result.dataDeviation = 1;
  call.set(described, std::move(result));
}

void executeContinuous(RunContext& /*run*/, NodeCall& call) {
  if (static_cast<float>(call.get(lowest)) <= 0 || call.get(lowest) > call.get(highest)) {
    throw InputError(lowest.name,
                     badInput("The noise levels cannot go from {} up to {}. Use a value above 0, "
                              "and no higher than sigma_max.",
                              call.get(lowest), call.get(highest)));
  }
  DiffusionModel result = call.get(model);
  result.prediction = predictionOf(call.get(continuousKind));
  result.dataDeviation = result.prediction == Prediction::Edm ? 0.5 : 1;
  result.schedule = result.schedule.continuous(call.get(lowest), call.get(highest),
                                               result.prediction == Prediction::Flow
                                                   ? NoiseSchedule::Timesteps::Flow
                                                   : NoiseSchedule::Timesteps::Logarithmic);
  if (call.get(continuousKind) == "edm_playground_v2.5") {
    if (result.format.channels != 4) {
      throw InputError(continuousKind.name,
                       badInput("Playground's latents have 4 channels, and this model's have {}. "
                                "Choose edm.",
                                result.format.channels));
    }
    result.format = playgroundFormat();
  }
  call.set(described, std::move(result));
}

}  // namespace

NodeType modelSamplingDiscrete() {
  return {
      {.id = "ModelSamplingDiscrete",
       .title = "Model Sampling Discrete",
       .summary = "Says what a model predicts, where its file does not: for v-prediction and LCM.",
       .inputs = {model, discreteKind, zeroTerminalSnr},
       .outputs = {described}},
      executeDiscrete};
}

NodeType modelSamplingContinuousEdm() {
  return {{.id = "ModelSamplingContinuousEDM",
           .title = "Model Sampling Continuous EDM",
           .summary = "Samples a model that was trained on noise levels rather than timesteps.",
           .inputs = {model, continuousKind, highest, lowest},
           .outputs = {described}},
          executeContinuous};
}

}  // namespace gesso::nodes
