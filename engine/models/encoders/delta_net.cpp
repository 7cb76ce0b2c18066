#include "engine/models/encoders/delta_net.h"

#include "engine/ops/arithmetic.h"
#include "engine/ops/delta_rule.h"
#include "engine/ops/in_place.h"

namespace gesso {

GatedDeltaNet::GatedDeltaNet(const WeightSource& source, std::int64_t width,
                             const LanguageConfig& config)
    : isLlamaCpps_(source.has("A")),
      heads_(source.size("dt_bias", 0)),
      valueWidth_(source.size("norm.weight", 0)),
      keyWidth_(config.linearKeyWidth > 0 ? config.linearKeyWidth : valueWidth_),
      queryKeyValue_(Linear::sized(source / "in_proj_qkv", width)),
      gate_(source / "in_proj_z", width, heads_ * valueWidth_, Bias::Absent),
      strength_(source / "in_proj_b", width, heads_, Bias::Absent),
      step_(source / "in_proj_a", width, heads_, Bias::Absent),
      output_(source / "out_proj", heads_ * valueWidth_, width, Bias::Absent),
      kernel_(source.require(
          "conv1d.weight",
          isLlamaCpps_ ? Shape{queryKeyValue_.outputs(), source.size("conv1d.weight", 1)}
                       : Shape{queryKeyValue_.outputs(), 1, source.size("conv1d.weight", 2)})),
      stepBias_(source.require("dt_bias", {heads_})),
      rate_(source.require(isLlamaCpps_ ? "A" : "A_log", {heads_})),
      norm_(source / "norm", valueWidth_, config.epsilon) {
  const std::int64_t queriesAndKeys = queryKeyValue_.outputs() - gate_.outputs();
  if (queriesAndKeys <= 0 || queriesAndKeys % (2 * keyWidth_) != 0 ||
      heads_ % (queriesAndKeys / (2 * keyWidth_)) != 0)
    throw source.error(formatted("its keys do not divide into heads {} wide", keyWidth_));
  if (kernel_->shape.back() < 2) throw source.error("its convolution reads only one token");
}

LayerCache GatedDeltaNet::newCache(const RunContext& run, std::int64_t batch) const {
  const auto zeros = [&](const Shape& shape) {
    return ops::zeros(shape, DType::Float32, run.device());
  };
  return {.recentInputs = zeros({batch, kernel_->shape.back() - 1, kernel_->shape[0]}),
          .state = zeros({batch * heads_, keyWidth_, valueWidth_})};
}

// Each channel by itself, over a token and the few before it.
Tensor GatedDeltaNet::convolved(const Lease& lease, const Tensor& x,
                                const Tensor& recentInputs) const {
  const std::int64_t tokens = x.size(1);
  const Tensor inputs = ops::concat(recentInputs, queryKeyValue_.forward(lease, x), 1);
  ops::overwrite(recentInputs, ops::slice(inputs, 1, tokens, recentInputs.size(1)));
  const Tensor taps =
      ops::permute(ops::reshape(lease[kernel_], {inputs.size(2), 1, -1}), {2, 1, 0});
  Tensor sum = ops::slice(inputs, 1, 0, tokens) * ops::slice(taps, 0, 0, 1);
  for (std::int64_t tap = 1; tap < taps.size(0); ++tap)
    sum = ops::addProduct(sum, ops::slice(inputs, 1, tap, tokens), ops::slice(taps, 0, tap, 1));
  return ops::activate(sum, Activation::Silu);
}

Tensor GatedDeltaNet::recalled(const Lease& lease, const Tensor& x, const LayerCache& cache) const {
  const Tensor mixed = convolved(lease, x, cache.recentInputs);
  const std::int64_t keyChannels = (mixed.size(2) - gate_.outputs()) / 2;
  const auto heads = [&](std::int64_t start, std::int64_t channels, std::int64_t headWidth) {
    return ops::reshape(ops::slice(mixed, 2, start, channels),
                        {x.size(0), x.size(1), -1, headWidth});
  };
  const auto keyHeads = [&](std::int64_t start) {
    const Tensor shared = heads(start, keyChannels, keyWidth_);
    return isLlamaCpps_ ? ops::repeat(shared, 2, heads_ / shared.size(2)) : shared;
  };
  const Tensor step = step_.forward(lease, x);
  const Tensor stepBias = lease[stepBias_];
  const Tensor rate = lease[rate_];
  const ops::DeltaInputs inputs{
      .query = keyHeads(0),
      .key = keyHeads(keyChannels),
      .value = heads(2 * keyChannels, gate_.outputs(), valueWidth_),
      .logDecay = isLlamaCpps_ ? ops::logDecayOf(step, stepBias, rate * 0) * (rate * -1)
                               : ops::logDecayOf(step, stepBias, rate),
      .strength = ops::activate(strength_.forward(lease, x), Activation::Sigmoid)};
  return ops::reshape(ops::gatedDeltaRule(inputs, cache.state), {x.size(0), x.size(1), -1});
}

Tensor GatedDeltaNet::forward(const Lease& lease, const Tensor& x, const LayerCache& cache,
                              const Tensor& residual) const {
  Tensor y = norm_.forward(lease, recalled(lease, x, cache));
  y = y * ops::activate(gate_.forward(lease, x), Activation::Silu);
  return output_.forward(lease, y, residual);
}

}  // namespace gesso
