#include "engine/node_api/gesso_only.h"
#include "engine/sampling/diffusion_model.h"
#include "nodes/sampling/sampling_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "The model to describe."};
constexpr Input<Choice> discreteKind{.name = "sampling",
                                     .tooltip = "What the network was trained to output.",
                                     .among = "eps|v_prediction|lcm|x0|img_to_img|img_to_img_flow"};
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
constexpr Input<double> shift{
    .name = "shift",
    .tooltip = "Higher spends more of the steps at high noise, on the composition.",
    .initial = 3,
    .range = {0, 100},
    .step = 0.01};
constexpr Input<double> unitShift{.name = shift.name,
                                  .tooltip = shift.tooltip,
                                  .initial = 1.73,
                                  .range = shift.range,
                                  .step = shift.step};
constexpr Input<Choice> flowKind{.name = "sampling",
                                 .tooltip =
                                     "The second is for a model that turns a picture into another "
                                     "in one step, as Marigold does.",
                                 .among = "flow|img_to_img_velocity"};
constexpr Input<double> largeShift{.name = "max_shift",
                                   .tooltip = "The logarithm of the shift at 1024×1024.",
                                   .initial = 1.15,
                                   .range = {0, 100},
                                   .step = 0.01};
constexpr Input<double> smallShift{.name = "base_shift",
                                   .tooltip = "The same at 256×256.",
                                   .initial = 0.5,
                                   .range = {0, 100},
                                   .step = 0.01};
constexpr Input<int> side(const char* name, const char* tooltip) {
  return {.name = name,
          .tooltip = tooltip,
          .initial = 1024,
          .range = {16, 16384},
          .step = 8,
          .unit = "px"};
}
constexpr auto width = side("width", "The picture's width.");
constexpr auto height = side("height", "The picture's height.");

constexpr Output<DiffusionModel> described{.name = "MODEL",
                                           .tooltip = "The same weights, sampled in this way."};

Prediction predictionOf(std::string_view kind) {
  if (kind == "v_prediction") return Prediction::Velocity;
  if (kind == "lcm") return Prediction::Consistency;
  if (kind == "x0") return Prediction::Clean;
  if (kind == "img_to_img") return Prediction::CleanFromUnscaled;
  if (kind == "img_to_img_flow") return Prediction::InvertedClean;
  if (kind == "img_to_img_velocity") return Prediction::Difference;
  if (kind == "flow") return Prediction::Rectified;
  if (kind == "cosmos_rflow") return Prediction::Flow;
  return kind.starts_with("edm") ? Prediction::Edm : Prediction::Noise;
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
    result.format = LatentFormat::named("playground-v2.5");
  }
  call.set(described, std::move(result));
}

void setFlow(NodeCall& call, const Input<double>& cause, NoiseSchedule schedule,
             Prediction prediction = Prediction::Rectified) {
  if (!(schedule.lowestSigma() > 0 && schedule.lowestSigma() < 1))
    throw InputError(
        cause.name,
        badInput("This shift leaves only one noise level. Use one nearer to {}.", cause.initial));
  DiffusionModel result = call.get(model);
  result.schedule = std::move(schedule);
  result.prediction = prediction;
  call.set(described, std::move(result));
}

void executeSd3(RunContext& /*run*/, NodeCall& call) {
  setFlow(call, shift, NoiseSchedule::shifted(call.get(shift)));
}

void executeAuraFlow(RunContext& /*run*/, NodeCall& call) {
  setFlow(call, unitShift, NoiseSchedule::shifted(call.get(unitShift), /*timestepScale=*/1),
          predictionOf(call.get(flowKind)));
}

void executeFlux(RunContext& /*run*/, NodeCall& call) {
  const double tokens = call.get(width) / 16.0 * call.get(height) / 16.0;
  const double along = (tokens - 256) / (4096 - 256);
  setFlow(call, largeShift,
          NoiseSchedule::shiftedByLogarithm(
              std::lerp(call.get(smallShift), call.get(largeShift), along)));
}

}  // namespace

NodeType modelSamplingSd3() {
  return {{.id = "ModelSamplingSD3",
           .title = "Model Sampling SD 3",
           .summary = "Shifts the noise levels of a flow model whose timesteps go up to 1,000.",
           .inputs = {model, shift},
           .outputs = {described}},
          executeSd3};
}

NodeType modelSamplingAuraFlow() {
  return {{.id = "ModelSamplingAuraFlow",
           .title = "Model Sampling AuraFlow",
           .summary = "Shifts the noise levels of a flow model whose timesteps go up to 1.",
           .inputs = {model, unitShift, gessoOnly(flowKind)},
           .outputs = {described}},
          executeAuraFlow};
}

NodeType modelSamplingFlux() {
  return {{.id = "ModelSamplingFlux",
           .title = "Model Sampling FLUX",
           .summary = "Shifts FLUX's noise levels by the picture's size, as it was trained.",
           .inputs = {model, largeShift, smallShift, width, height},
           .outputs = {described}},
          executeFlux};
}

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
