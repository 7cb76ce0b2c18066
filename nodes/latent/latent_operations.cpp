#include <cmath>
#include <numeric>

#include "engine/models/patches/guidance_corrections.h"
#include "engine/node_api/add_patch.h"
#include "engine/node_api/gesso_only.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/reduction.h"
#include "nodes/latent/latent_nodes.h"

namespace gesso {

template <>
inline constexpr const char* socketType<LatentFunction> = "LATENT_OPERATION";

namespace nodes {
namespace {

constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent to change."};
constexpr Input<DiffusionModel> model{.name = "model",
                                      .tooltip = "The model whose guidance to change."};
constexpr Input<LatentFunction> operation{.name = "operation", .tooltip = "The change to make."};
constexpr Input<double> start{
    .name = "start_percent",
    .tooltip = "When it starts: 0 is the model's highest noise, and 1 is none.",
    .initial = 0,
    .range = {0, 1},
    .step = 0.001};
constexpr Input<double> end{.name = "end_percent",
                            .tooltip = "When it stops, on the same scale.",
                            .initial = 1,
                            .range = {0, 1},
                            .step = 0.001};
constexpr Input<double> multiplier{.name = "multiplier",
                                   .tooltip = "Scales the limit. Lower values compress more.",
                                   .initial = 1,
                                   .range = {0, 100},
                                   .step = 0.01};
constexpr Input<int> radius{.name = "sharpen_radius",
                            .tooltip = "How far to look, in latent cells.",
                            .initial = 9,
                            .range = {1, 31}};
constexpr Input<double> spread{.name = "sigma",
                               .tooltip = "The width of the blur that is taken away, in radii.",
                               .initial = 1,
                               .range = {0.1, 10},
                               .step = 0.1};
constexpr Input<double> amount{.name = "alpha",
                               .tooltip = "How much to sharpen.",
                               .initial = 0.1,
                               .range = {0, 5},
                               .step = 0.01};
constexpr Output<Latent> latent{.name = "LATENT", .tooltip = "The changed latent."};
constexpr Output<DiffusionModel> changed{.name = "MODEL", .tooltip = "The model, for a sampler."};
constexpr Output<LatentFunction> made{.name = "LATENT_OPERATION",
                                      .tooltip = "The change, for a latent or for guidance."};

// Of each cell's channels, as a vector.
Tensor lengthsOf(const Tensor& x) { return ops::power(ops::sum(x * x, {1}), 0.5); }

Tensor tonemapped(const Tensor& x, double factor) {
  const Tensor lengths = lengthsOf(x) + 1e-10;
  const Tensor limit =
      ops::addScaled(ops::mean(lengths, {1, 2, 3}), ops::deviation(lengths, {1, 2, 3}), 5) * factor;
  return x * (limit / (lengths + limit));
}

// With mirrored edges. It is made of slices, so no kernel has to reach the device within a step.
Tensor blurredAlong(const Tensor& x, int dimension, const std::vector<double>& weights) {
  const std::int64_t reach = std::ssize(weights) / 2;
  const std::int64_t size = x.size(dimension);
  std::vector<Tensor> parts;
  for (std::int64_t i = reach; i > 0; --i) parts.push_back(ops::slice(x, dimension, i, 1));
  parts.push_back(x);
  for (std::int64_t i = 1; i <= reach; ++i)
    parts.push_back(ops::slice(x, dimension, size - 1 - i, 1));
  const Tensor padded = ops::concat(parts, dimension);
  Tensor sum = ops::slice(padded, dimension, 0, size) * weights.front();
  for (std::int64_t i = 1; i < std::ssize(weights); ++i)
    sum = ops::addScaled(sum, ops::slice(padded, dimension, i, size), weights[i]);
  return sum;
}

Tensor sharpened(const Tensor& x, int reach, double sigma, double alpha) {
  if (reach >= std::min(x.size(2), x.size(3))) {
    throw badInput(
        "A sharpen_radius of {} is too large for a latent of {}×{} cells. Use one under its "
        "shorter "
        "side.",
        reach, x.size(3), x.size(2));
  }
  std::vector<double> weights(2 * reach + 1);
  for (int i = -reach; i <= reach; ++i)
    weights[i + reach] = std::exp(-std::pow(i / (reach * sigma), 2) / 2);
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= total;
  const Tensor lengths = lengthsOf(x) + 1e-6;
  const Tensor directions = x / lengths;
  const Tensor detail = directions - blurredAlong(blurredAlong(directions, 2, weights), 3, weights);
  return ops::addScaled(directions, detail, 10 * alpha) * lengths;
}

void apply(RunContext& /*run*/, NodeCall& call) {
  Latent result = call.get(samples);
  result.samples = blaming(operation, [&] { return call.get(operation)(result.samples); });
  call.set(latent, std::move(result));
}

void applyToGuidance(RunContext& /*run*/, NodeCall& call) {
  DiffusionModel result = call.get(model);
  if (call.get(start) > call.get(end))
    call.warn(end.name, "It is before the start, so the operation is never applied.");
  addPatch<GuidanceOperation>(result, model, call.get(operation),
                              NoiseRange{call.get(start), call.get(end)});
  call.set(changed, std::move(result));
}

void makeTonemap(RunContext& /*run*/, NodeCall& call) {
  call.set(made, LatentFunction([factor = call.get(multiplier)](const Tensor& x) {
             return tonemapped(x, factor);
           }));
}

void makeSharpen(RunContext& /*run*/, NodeCall& call) {
  call.set(made, LatentFunction([reach = call.get(radius), sigma = call.get(spread),
                                 alpha = call.get(amount)](const Tensor& x) {
             return sharpened(x, reach, sigma, alpha);
           }));
}

}  // namespace

NodeType latentApplyOperation() {
  return {{.id = "LatentApplyOperation",
           .title = "Latent Apply Operation",
           .summary = "Tone-maps or sharpens a latent.",
           .inputs = {samples, operation},
           .outputs = {latent}},
          apply};
}

NodeType latentApplyOperationCfg() {
  return {{.id = "LatentApplyOperationCFG",
           .title = "Latent Apply Operation CFG",
           .summary = "Tone-maps or sharpens the difference between the prompts, at every step.",
           .inputs = {model, operation, gessoOnly(start), gessoOnly(end)},
           .outputs = {changed}},
          applyToGuidance};
}

NodeType latentOperationTonemapReinhard() {
  return {{.id = "LatentOperationTonemapReinhard",
           .title = "Latent Operation Tonemap Reinhard",
           .summary = "An operation that softly limits the strongest cells.",
           .inputs = {multiplier},
           .outputs = {made}},
          makeTonemap};
}

NodeType latentOperationSharpen() {
  return {{.id = "LatentOperationSharpen",
           .title = "Latent Operation Sharpen",
           .summary = "An operation that stresses how each cell differs from those around it.",
           .inputs = {radius, spread, amount},
           .outputs = {made}},
          makeSharpen};
}

}  // namespace nodes
}  // namespace gesso
