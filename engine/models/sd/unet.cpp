#include "engine/models/sd/unet.h"

#include <algorithm>

#include "engine/ops/resample.h"

namespace gesso::sd {
namespace {

std::int64_t headsAt(const UNetConfig& config, std::size_t level, std::int64_t channels) {
  return config.heads.empty() ? channels / 64
                              : config.heads[std::min(level, config.heads.size() - 1)];
}

}  // namespace

UNet::UNet(const WeightSource& source, const UNetConfig& config, const UNetLayout& layout)
    : frequencies_((source / layout.time1).size("weight", 1)),
      timeWidth_((source / layout.time1).size("weight", 0)),
      time1_(source / layout.time1, frequencies_, timeWidth_),
      time2_(source / layout.time2, timeWidth_, timeWidth_),
      input_(source / layout.input, (source / layout.input).size("weight", 1)) {
  const ResidualConfig residual{layout.residualNames, config.groups, config.epsilon, timeWidth_};
  const auto build = [&](const UNetLayout::Stage& names, std::int64_t channels,
                         std::int64_t stride) {
    Stage stage;
    if (!names.residual.empty())
      channels = stage.residual.emplace(source / names.residual, channels, residual).outChannels();
    if (!names.transformer.empty()) {
      stage.transformer.emplace(source / names.transformer, channels,
                                headsAt(config, names.level, channels), config.groups,
                                projections_);
    }
    if (!names.resample.empty()) {
      stage.resample.emplace(source / names.resample, channels,
                             ops::ConvolutionGeometry{.stride = stride});
      channels = stage.resample->layer().outChannels();
    }
    stage.outChannels = channels;
    return stage;
  };

  std::int64_t channels = input_.layer().outChannels();
  std::vector<std::int64_t> skips{channels};
  for (const auto& names : layout.down) {
    channels = down_.emplace_back(build(names, channels, 2)).outChannels;
    skips.push_back(channels);
  }
  for (const auto& names : layout.middle)
    channels = middle_.emplace_back(build(names, channels, 1)).outChannels;
  for (const auto& names : layout.up) {
    channels = up_.emplace_back(build(names, channels + skips.back(), 1)).outChannels;
    skips.pop_back();
  }
  if (up_.back().resample) throw source.error("the UNet's last block changes resolution");
  outputNorm_.emplace(source / layout.outputNorm, channels, residual.normWithSilu());
  output_.emplace(source / layout.output, channels);
}

PromptKeys UNet::projectPrompt(RunContext& run, const Tensor& prompt) const {
  return projections_.forward(run, run.place(prompt, precision));
}

Tensor UNet::embedTime(RunContext& run, double timestep) const {
  Tensor time = run.place(ops::timestepEmbedding(timestep, frequencies_, run.device()), precision);
  time = ops::activate(time1_.forward(run, time), Activation::Silu);
  // Every residual block starts with this SiLU, so it is applied once here.
  return ops::activate(time2_.forward(run, time), Activation::Silu);
}

Tensor UNet::Stage::forward(RunContext& run, Tensor x, const Tensor& time,
                            const PromptKeys& prompt) const {
  if (residual) x = residual->forward(run, x, time);
  return transformer ? transformer->forward(run, x, prompt) : x;
}

Tensor UNet::forward(RunContext& run, const Tensor& x, double timestep,
                     const PromptKeys& prompt) const {
  const Tensor time = embedTime(run, timestep);
  Tensor h = input_.forward(run, ops::toChannelsLast(run.place(x, precision)));
  std::vector<Tensor> skips{h};
  for (const Stage& stage : down_) {
    h = stage.forward(run, std::move(h), time, prompt);
    if (stage.resample) h = stage.resample->forward(run, h);
    skips.push_back(h);
  }
  for (const Stage& stage : middle_) h = stage.forward(run, std::move(h), time, prompt);
  for (const Stage& stage : up_) {
    h = ops::concat(h, skips.back(), 3);
    skips.pop_back();
    h = stage.forward(run, std::move(h), time, prompt);
    // To the next skip's size, which is not twice this one's where halving rounded up.
    if (stage.resample)
      h = stage.resample->forward(
          run, ops::resizeNearest(h, skips.back().size(1), skips.back().size(2)));
  }
  h = output_->forward(run, outputNorm_->forward(run, h));
  return ops::convert(ops::toChannelsFirst(h), DType::Float32);
}

}  // namespace gesso::sd
