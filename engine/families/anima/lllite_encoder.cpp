#include "engine/families/anima/lllite_encoder.h"

#include <numeric>

#include "engine/ops/convolutional.h"
#include "engine/ops/reduction.h"

namespace gesso::anima {
namespace {

GroupNorm normWithSilu(const WeightSource& source, std::int64_t channels) {
  return {source, channels, {.groups = std::gcd(channels, 8), .activation = Activation::Silu}};
}

// A dilated convolution is a plain one over each of the interleaved grids that its taps lie on.
Tensor dilated(const Lease& lease, const Convolution& convolution, Tensor x, std::int64_t step) {
  const Shape shape = x.shape();
  for (const int side : {1, 2}) {
    Shape missing = x.shape();
    missing[side] = (step - x.size(side) % step) % step;
    if (missing[side] > 0) x = ops::concat(x, ops::zeros(missing, x.dtype(), x.device()), side);
  }
  const std::int64_t rows = x.size(1) / step;
  const std::int64_t columns = x.size(2) / step;
  x = ops::permute(ops::reshape(x, {rows, step, columns, step, -1}), {1, 3, 0, 2, 4});
  x = convolution.forward(lease, ops::copy(ops::reshape(x, {step * step, rows, columns, -1})));
  x = ops::permute(ops::reshape(x, {step, step, rows, columns, -1}), {2, 0, 3, 1, 4});
  x = ops::reshape(x, {1, rows * step, columns * step, -1});
  return ops::copy(ops::slice(ops::slice(x, 1, 0, shape[1]), 2, 0, shape[2]));
}

}  // namespace

LlliteEncoder::Stage::Stage(const WeightSource& convolution, const WeightSource& norm,
                            std::int64_t in, std::int64_t kernel, std::int64_t dilation)
    : outputs_(convolution.size("weight", 0)),
      kernel_(kernel),
      dilation_(dilation),
      norm_(normWithSilu(norm, outputs_)) {
  if (kernel == 3) {
    overlapping_.emplace(convolution, in);
    return;
  }
  if (convolution.size("weight", 1) != in || convolution.size("weight", 2) != kernel ||
      convolution.size("weight", 3) != kernel)
    throw convolution.error(formatted("expected a kernel of {} over {} channels", kernel, in));
  strided_.emplace(convolution.requireMatrix("weight", in * kernel * kernel, WeightForm::Linear),
                   convolution.require("bias", {outputs_}));
}

Tensor LlliteEncoder::Stage::forward(const Lease& lease, const Tensor& x) const {
  if (strided_) {
    return norm_.forward(
        lease, strided_->forward(lease, kernel_ > 1 ? ops::pixelsToChannels(x, kernel_) : x));
  }
  return norm_.forward(lease, dilation_ > 1 ? dilated(lease, *overlapping_, x, dilation_)
                                            : overlapping_->forward(lease, x));
}

std::vector<LlliteEncoder::Stage> LlliteEncoder::stemIn(const WeightSource& source,
                                                        std::int64_t inputs) {
  std::vector<Stage> stem;
  stem.reserve(3);
  for (const std::int64_t kernel : {4, 3, 4}) {
    const std::string number = std::to_string(stem.size() + 1);
    stem.emplace_back(source / ("conv" + number), source / ("norm" + number), inputs, kernel);
    inputs = stem.back().outputs();
  }
  return stem;
}

LlliteEncoder::LlliteEncoder(const WeightSource& source, const std::vector<std::int64_t>& dilations)
    : inputs_(source.size("conv1.weight", 1)),
      stem_(stemIn(source, inputs_)),
      output_(Linear::sized(source / "proj", stem_.back().outputs())),
      norm_(source / "out_norm", output_.outputs()) {
  const std::int64_t width = stem_.back().outputs();
  const auto requireWidth = [&](std::int64_t channels) {
    if (channels != width)
      throw source.error(formatted("a layer gives {} channels, expected {}", channels, width));
  };
  for (std::int64_t i = 0; i < source.count("resblocks"); ++i) {
    const WeightSource block = source / "resblocks" / i;
    residuals_.push_back({normWithSilu(block / "norm1", width),
                          {block / "conv1", width},
                          normWithSilu(block / "norm2", width),
                          {block / "conv2", width}});
    requireWidth(residuals_.back().first.outChannels());
    requireWidth(residuals_.back().second.outChannels());
  }
  if (!source.has("aspp")) return;
  if (source.count("aspp.branches") != std::ssize(dilations)) {
    throw source.error(formatted("it has {} branches, and `lllite.aspp_dilations` lists {}",
                                 source.count("aspp.branches"), dilations.size()));
  }
  const auto stageAt = [&](const WeightSource& place, std::int64_t in, std::int64_t dilation) {
    Stage stage(place / "0", place / "1", in, dilation > 1 ? 3 : 1, dilation);
    requireWidth(stage.outputs());
    return stage;
  };
  pyramid_ = Pyramid{{},
                     stageAt(source / "aspp.global_conv", width, 1),
                     stageAt(source / "aspp.proj", (std::ssize(dilations) + 1) * width, 1)};
  for (std::int64_t i = 0; i < std::ssize(dilations); ++i)
    pyramid_->branches.push_back(stageAt(source / "aspp.branches" / i, width, dilations[i]));
}

Tensor LlliteEncoder::throughPyramid(const Lease& lease, const Tensor& x) const {
  std::vector<Tensor> parts;
  parts.reserve(pyramid_->branches.size() + 1);
  for (const Stage& branch : pyramid_->branches) parts.push_back(branch.forward(lease, x));
  const Tensor whole = pyramid_->whole.forward(lease, ops::mean(x, {1, 2}));
  parts.push_back(ops::repeat(ops::repeat(whole, 2, x.size(2)), 1, x.size(1)));
  return pyramid_->join.forward(lease, ops::concat(parts, 3));
}

Tensor LlliteEncoder::forward(const Lease& lease, Tensor x) const {
  for (const Stage& stage : stem_) x = stage.forward(lease, x);
  for (const Residual& block : residuals_) {
    const Tensor h = block.first.forward(lease, block.firstNorm.forward(lease, x));
    x = block.second.forward(lease, block.secondNorm.forward(lease, h), x);
  }
  if (pyramid_) x = throughPyramid(lease, x);
  return norm_.forward(lease, ops::reshape(output_.forward(lease, x), {1, -1, outputs()}));
}

}  // namespace gesso::anima
