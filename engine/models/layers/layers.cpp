#include "engine/models/layers/layers.h"

#include "engine/ops/arithmetic.h"
#include "engine/weights/patch_table.h"

namespace gesso {
namespace {

// `y` is what the layer with this weight made of `x`.
Tensor withSidePaths(const Lease& block, const WeightDescription& weight, const Tensor& x, Tensor y,
                     ops::ConvolutionGeometry geometry = {}) {
  const Patch* patch = findPatch(block.run().patches(), weight);
  if (patch == nullptr || patch->sidePaths.empty()) return y;
  const std::int64_t width = y.size(-1) / patch->pieces;
  std::vector<Tensor> pieces(patch->pieces);
  for (std::int64_t i = 0; i < patch->pieces; ++i) pieces[i] = ops::slice(y, -1, i * width, width);
  y = {};
  for (const SidePath& path : patch->sidePaths) {
    const Lease lease(block, path.weights);
    const auto apply = [&](const Weight& factor, const Tensor& input, const Tensor& residual) {
      if (factor->form == WeightForm::Linear)
        return ops::linear(input, lease.packedFor(factor, input), {}, residual);
      return ops::convolution(input, lease.packedFor(factor, input, geometry), {}, geometry);
    };
    Tensor low = apply(path.down, x, {});
    if (path.core) low = apply(path.core, low, {});
    low = low * path.scale;
    pieces[path.piece] = apply(path.up, low, pieces[path.piece]);
  }
  return ops::concat(pieces, -1);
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

Linear Linear::sized(const WeightSource& source, std::int64_t in) {
  return {source, in, source.size("weight", 0), source.has("bias") ? Bias::Present : Bias::Absent};
}

Tensor Linear::forward(const Lease& lease, const Tensor& x, const Tensor& residual) const {
  Tensor y = lease.linear(weight_, x, bias_, residual);
  return withSidePaths(lease, *weight_, x, std::move(y));
}

FeatureMap Linear::deferred(const Lease& lease, const FeatureMap& x,
                            const FeatureMap& residual) const {
  return x.mapped(residual, [this, &lease, weight = Tensor(), bias = Tensor()](
                                const Tensor& rows, const Tensor& added) mutable {
    if (!weight.defined()) {
      bias = lease[bias_];
      weight = lease.packedFor(weight_, rows);
    }
    return withSidePaths(lease, *weight_, rows, ops::linear(rows, weight, bias, added));
  });
}

Convolution::Convolution(const WeightSource& source, std::int64_t in,
                         ops::ConvolutionGeometry geometry)
    : weight_(
          source.require("weight", {source.size("weight", 0), in, 3, 3}, WeightForm::Convolution)),
      bias_(source.require("bias", {outChannels()})),
      geometry_(geometry) {}

Convolution Convolution::overRows(const WeightSource& source, std::int64_t channels) {
  return {source.require("weight", {channels, channels, 3, 1}, WeightForm::Convolution),
          source.require("bias", {channels})};
}

Tensor Convolution::forward(const Lease& lease, const Tensor& x, const Tensor& residual) const {
  Tensor y = ops::convolution(x, lease.packedFor(weight_, x, geometry_), lease[bias_], geometry_,
                              residual);
  return withSidePaths(lease, *weight_, x, std::move(y), geometry_);
}

FeatureMap Convolution::deferred(const Lease& lease, const FeatureMap& x,
                                 const FeatureMap& residual) const {
  auto convolve = [this, &lease, weight = Tensor(), bias = Tensor()](const Tensor& rows,
                                                                     const Tensor& added) mutable {
    if (!weight.defined()) {
      bias = lease[bias_];
      weight = lease.packedFor(weight_, rows, geometry_);
    }
    return withSidePaths(lease, *weight_, rows,
                         ops::convolution(rows, weight, bias, geometry_, added), geometry_);
  };
  const bool isOverFrames = weight_->shape[3] == 1;
  if (!isOverFrames) return maps::convolution(x, residual, geometry_, convolve);
  return x.mapped(residual, [convolve](const Tensor& rows, const Tensor& added) mutable {
    return ops::reshape(
        convolve(maps::framesAsRows(rows), added.defined() ? maps::framesAsRows(added) : added),
        rows.shape());
  });
}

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
