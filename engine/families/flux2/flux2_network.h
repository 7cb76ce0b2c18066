#pragma once

#include "engine/models/mmdit/trunk.h"

namespace gesso::flux2 {

// The blocks of FLUX.2, and the three layers that modulate all of them.
class Network {
 public:
  struct Modulations {
    std::vector<mmdit::Modulation>
        text;  // Each of these two is for a double block's two sublayers.
    std::vector<mmdit::Modulation> image;
    mmdit::Modulation single;
  };

  Network(const WeightSource& source, std::int64_t width);

  std::size_t doubleBlocks() const { return doubles_.size(); }
  std::size_t blocks() const { return doubles_.size() + singles_.size(); }

  // `condition` is [batch, 1, width], already through its SiLU.
  Modulations modulationsFor(RunContext& run, const Tensor& condition) const;

  // Is called before each block, with the inputs that it will get.
  using BlockSetup = std::function<void(std::size_t block, mmdit::BlockInputs& inputs)>;

  // Through the blocks from `first` up to `end`. The text may be undefined, and `setUp` null.
  mmdit::Streams forward(RunContext& run, mmdit::Streams streams, const Modulations& modulations,
                         mmdit::BlockInputs inputs, std::size_t first, std::size_t end,
                         const BlockSetup& setUp) const;

 private:
  class DoubleBlock {
   public:
    DoubleBlock(const WeightSource& source, std::int64_t width);
    void forward(RunContext& run, mmdit::Streams& streams, const Modulations& modulations,
                 const mmdit::BlockInputs& inputs) const;

   private:
    struct Stream {
      Stream(const WeightSource& source, const std::string& name, std::int64_t width);
      mmdit::StreamAttention attention;
      GatedPerceptron feedForward;
    };
    Stream text_;
    Stream image_;
    WeightGroup weights_;
  };

  // Attention and a gated feed-forward layer side by side, on text and picture as one stream.
  class SingleBlock {
   public:
    SingleBlock(const WeightSource& source, std::int64_t width);
    Tensor forward(RunContext& run, const Tensor& x, const mmdit::Modulation& modulation,
                   const mmdit::BlockInputs& inputs) const;

   private:
    mmdit::StreamAttention attention_;
    Linear gate_;
    Linear up_;
    Linear output_;
    WeightGroup weights_;
  };

  Standalone<mmdit::Modulator> forText_;
  Standalone<mmdit::Modulator> forImage_;
  Standalone<mmdit::Modulator> forSingles_;
  std::vector<DoubleBlock> doubles_;
  std::vector<SingleBlock> singles_;
};

}  // namespace gesso::flux2
