#pragma once

#include <optional>
#include <vector>

#include "engine/models/layers/layers.h"

namespace gesso {

// Half of a causal autoencoder, as it acts on a video's first frame. `source` has 2-D kernels, and
// the original names or diffusers'.
class CausalCoder {
 public:
  enum class Direction : std::uint8_t { Encode, Decode };

  CausalCoder(const WeightSource& source, Direction direction);

  std::int64_t inChannels() const { return input_.layer().inChannels(); }
  std::int64_t outChannels() const { return output_->layer().outChannels(); }
  // How many pixels lie along one cell of the latent, and how many later frames it stands for.
  std::int64_t pixelsPerCell() const;
  std::int64_t framesPerCell() const;

  FeatureMap forward(RunContext& run, const FeatureMap& x) const;

 private:
  // An RMS norm over each pixel's channels. Its result is not stored.
  class Norm {
   public:
    Norm(const WeightSource& source, std::int64_t channels, Activation activation);
    FeatureMap forward(const Lease& lease, const FeatureMap& x) const;

   private:
    Weight gain_;
    Activation activation_;
  };

  class Block {
   public:
    Block(const WeightSource& source, std::int64_t in, bool originalNames);
    std::int64_t outChannels() const { return first_.outChannels(); }
    FeatureMap forward(RunContext& run, const FeatureMap& x) const;

   private:
    Norm firstNorm_;
    Convolution first_;
    Norm secondNorm_;
    Convolution second_;
    std::optional<Linear> shortcut_;
    WeightGroup weights_;
  };

  class Attention {
   public:
    Attention(const WeightSource& source, std::int64_t channels);
    FeatureMap forward(RunContext& run, const FeatureMap& x) const;

   private:
    Norm norm_;
    Linear input_;  // Gives queries, keys and values side by side.
    Linear output_;
    WeightGroup weights_;
  };

  struct Middle {
    Block first;
    Attention attention;
    Block second;
  };

  struct Level {
    std::vector<Block> blocks;
    std::optional<Standalone<Convolution>> resample;
    std::int64_t timeFactor = 1;  // 2 if it resamples later frames along time as well.
    std::int64_t outChannels = 0;
    bool hasShortcut = false;  // Around the whole level, with no weights.
  };

  // Each takes the channels that come in, and gives those that go out.
  std::int64_t addMiddle(const WeightSource& source, std::int64_t channels);
  std::int64_t addLevels(const WeightSource& source, std::int64_t channels);
  FeatureMap forwardMiddle(RunContext& run, FeatureMap x) const;
  FeatureMap forwardLevel(RunContext& run, const Level& level, FeatureMap x) const;

  bool decodes_;
  bool originalNames_;
  Standalone<Convolution> input_;
  std::optional<Middle> middle_;
  std::vector<Level> levels_;
  std::optional<Standalone<Norm>> outputNorm_;
  std::optional<Standalone<Convolution>> output_;
};

}  // namespace gesso
