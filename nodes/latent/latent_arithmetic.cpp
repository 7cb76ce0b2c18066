#include "engine/ops/arithmetic.h"
#include "engine/ops/host_loops.h"
#include "engine/ops/reduction.h"
#include "nodes/image/resizing.h"
#include "nodes/latent/latent_nodes.h"
#include "nodes/latent/latents.h"

namespace gesso::nodes {
namespace {

constexpr Input<Latent> first{.name = "samples1",
                              .tooltip = "The first latent, which sets the size."};
constexpr Input<Latent> second{.name = "samples2",
                               .tooltip = "The second latent, cropped and resized to fit."};
constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent."};
constexpr Input<double> multiplier{.name = "multiplier",
                                   .tooltip = "What to multiply it by.",
                                   .initial = 1,
                                   .range = {-10, 10},
                                   .step = 0.01};
constexpr Input<double> ratio{.name = "ratio",
                              .tooltip = "1 gives samples1, and 0 samples2.",
                              .initial = 1,
                              .range = {0, 1},
                              .step = 0.01};
constexpr Input<double> blendFactor{.name = "blend_factor",
                                    .tooltip = "1 gives samples1, and 0 samples2.",
                                    .initial = 0.5,
                                    .range = {0, 1},
                                    .step = 0.01};
constexpr Output<Latent> result{.name = "LATENT", .tooltip = "The result."};

Tensor secondFitted(const NodeCall& call, std::string_view method, std::int64_t batch) {
  const Tensor& model = call.get(first).samples;
  return ops::cycle(
      resizePlanes(samplesLike(call, second, model), {model.size(2), model.size(3), method, true}),
      0, batch);
}

template <int sign>
void add(RunContext& /*run*/, NodeCall& call) {
  const Latent& latent = call.get(first);
  const Tensor other = secondFitted(call, "bilinear", latent.samples.size(0));
  call.set(result, withSamples(latent, ops::addScaled(latent.samples, other, sign)));
}

void multiply(RunContext& /*run*/, NodeCall& call) {
  const Latent& latent = call.get(samples);
  call.set(result, withSamples(latent, latent.samples * call.get(multiplier)));
}

Tensor mixed(const Tensor& a, const Tensor& b, double shareOfA) {
  return ops::addScaled(a * shareOfA, b, 1 - shareOfA);
}

void blend(RunContext& /*run*/, NodeCall& call) {
  const Latent& latent = call.get(first);
  const std::int64_t batch = std::max(latent.samples.size(0), call.get(second).samples.size(0));
  call.set(result,
           withSamples(latent, mixed(ops::cycle(latent.samples, 0, batch),
                                     secondFitted(call, "bicubic", batch), call.get(blendFactor))));
}

// Of the vector that each cell's channels make.
Tensor lengthsOf(const Tensor& x) { return ops::power(ops::sum(x * x, {1}), 0.5); }

Tensor directionsOf(const Tensor& x) {
  return x / ops::mapped(lengthsOf(x), [](float length) { return length > 0 ? length : 1.0F; });
}

void interpolate(RunContext& /*run*/, NodeCall& call) {
  const Latent& latent = call.get(first);
  const Tensor other = secondFitted(call, "bilinear", latent.samples.size(0));
  const Tensor direction =
      directionsOf(mixed(directionsOf(latent.samples), directionsOf(other), call.get(ratio)));
  call.set(result, withSamples(latent, direction * mixed(lengthsOf(latent.samples),
                                                         lengthsOf(other), call.get(ratio))));
}

}  // namespace

NodeType latentAdd() {
  return {{.id = "LatentAdd",
           .title = "Latent Add",
           .summary = "Adds two latents.",
           .inputs = {first, second},
           .outputs = {result}},
          add<1>};
}

NodeType latentSubtract() {
  return {{.id = "LatentSubtract",
           .title = "Latent Subtract",
           .summary = "Subtracts one latent from another.",
           .inputs = {first, second},
           .outputs = {result}},
          add<-1>};
}

NodeType latentMultiply() {
  return {{.id = "LatentMultiply",
           .title = "Latent Multiply",
           .summary = "Multiplies a latent by a number.",
           .inputs = {samples, multiplier},
           .outputs = {result}},
          multiply};
}

NodeType latentBlend() {
  return {{.id = "LatentBlend",
           .title = "Latent Blend",
           .summary = "Takes a weighted mean of two latents.",
           .inputs = {first, second, blendFactor},
           .outputs = {result}},
          blend};
}

NodeType latentInterpolate() {
  return {{.id = "LatentInterpolate",
           .title = "Latent Interpolate",
           .summary = "Mixes two latents without the loss of contrast that a mean has.",
           .inputs = {first, second, ratio},
           .outputs = {result}},
          interpolate};
}

}  // namespace gesso::nodes
