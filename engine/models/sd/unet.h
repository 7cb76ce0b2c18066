#pragma once

#include <optional>
#include <vector>

#include "engine/layers/residual_block.h"
#include "engine/models/sd/spatial_transformer.h"
#include "engine/models/sd/unet_layout.h"

namespace gesso::sd {

struct UNetConfig {
  // By level, the last entry serving any deeper ones. Empty: one head for every 64 channels.
  std::vector<std::int64_t> heads;
  std::int64_t groups = 32;
  double epsilon = 1e-5;
};

class UNet {
 public:
  static constexpr Precision precision = Precision::Half;

  UNet(const WeightSource& source, const UNetConfig& config)
      : UNet(source, config, findUNetLayout(source)) {}

  std::int64_t latentChannels() const { return output_->layer().outChannels(); }
  std::int64_t promptWidth() const { return projections_.promptWidth(); }

  // prompt: [prompts, tokens, promptWidth]. Each serves an equal run of the batch.
  PromptKeys projectPrompt(RunContext& run, const Tensor& prompt) const;

  // x and result: [batch, channels, height, width]. The result is fp32, on the compute device.
  Tensor forward(RunContext& run, const Tensor& x, double timestep, const PromptKeys& prompt) const;

 private:
  struct Stage {
    std::optional<ResidualBlock> residual;
    std::optional<SpatialTransformer> transformer;
    std::optional<Standalone<Convolution>> resample;
    std::int64_t outChannels = 0;

    // All but the change of resolution.
    Tensor forward(RunContext& run, Tensor x, const Tensor& time, const PromptKeys& prompt) const;
  };

  UNet(const WeightSource& source, const UNetConfig& config, const UNetLayout& layout);
  Tensor embedTime(RunContext& run, double timestep) const;

  std::int64_t frequencies_;
  std::int64_t timeWidth_;
  Standalone<Linear> time1_;
  Standalone<Linear> time2_;
  Standalone<Convolution> input_;
  PromptProjections projections_;
  std::vector<Stage> down_;
  std::vector<Stage> middle_;
  std::vector<Stage> up_;
  std::optional<Standalone<GroupNorm>> outputNorm_;
  std::optional<Standalone<Convolution>> output_;
};

}  // namespace gesso::sd
