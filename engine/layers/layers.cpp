#include "engine/layers/layers.h"

namespace gesso {
namespace {

// A LoRA is a side path, not merged in. So a new strength loads nothing, the model is not copied,
// and a small change is not lost to a coarse stored type.
Tensor withAdapter(RunContext& run, const AppliedAdapter& applied, const WeightDescription& weight,
                   const Tensor& x, const Tensor& y) {
  const std::int64_t width = y.size(-1) / std::ssize(weight.parts);
  std::vector<Tensor> parts;
  bool changed = false;
  for (const std::string& name : weight.parts) {
    Tensor& part = parts.emplace_back(ops::slice(y, -1, std::ssize(parts) * width, width));
    const auto found = applied.adapter->find(name);
    if (found == applied.adapter->end()) continue;
    const LowRank& change = found->second;
    const Lease lease = run.lease(change.weights);
    const Tensor low = ops::linear(x, lease.packedFor(change.down, x), {});
    part = ops::addScaled(part, ops::linear(low, lease.packedFor(change.up, low), {}),
                          change.scale * applied.strength);
    changed = true;
  }
  return changed ? ops::concat(parts, -1) : y;
}

}  // namespace

Linear::Linear(const WeightSource& source, std::int64_t in, std::int64_t out, Bias bias)
    : weight_(source.require("weight", {out, in}, WeightForm::Linear)),
      bias_(bias == Bias::Present ? source.require("bias", {out}) : nullptr) {}

Linear Linear::joined(const WeightSource& source, const std::vector<std::string>& names,
                      std::int64_t in, std::int64_t outEach, Bias bias) {
  std::vector<std::string> weights;
  std::vector<std::string> biases;
  for (const std::string& name : names) {
    weights.push_back(name + ".weight");
    biases.push_back(name + ".bias");
  }
  return {
      source.requireJoined(weights, {outEach, in}, WeightForm::Linear),
      bias == Bias::Present ? source.requireJoined(biases, {outEach}, WeightForm::Plain) : nullptr};
}

Tensor Linear::forward(const Lease& lease, const Tensor& x, const Tensor& residual) const {
  Tensor y = ops::linear(x, lease.packedFor(weight_, x), lease[bias_], residual);
  for (const AppliedAdapter& applied : lease.run().patches())
    y = withAdapter(lease.run(), applied, *weight_, x, y);
  return y;
}

Convolution::Convolution(const WeightSource& source, std::int64_t in,
                         ops::ConvolutionGeometry geometry)
    : weight_(
          source.require("weight", {source.size("weight", 0), in, 3, 3}, WeightForm::Convolution)),
      bias_(source.require("bias", {outChannels()})),
      geometry_(geometry) {}

GroupNorm::GroupNorm(const WeightSource& source, std::int64_t channels,
                     const ops::GroupNormOptions& options)
    : weight_(source.require("weight", {channels})),
      bias_(source.require("bias", {channels})),
      options_(options) {
  if (channels % options.groups != 0) {
    throw source.error(
        formatted("{} channels do not divide into {} groups", channels, options.groups));
  }
}

}  // namespace gesso
