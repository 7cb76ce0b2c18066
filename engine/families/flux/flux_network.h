#pragma once

#include "engine/models/mmdit/patches.h"
#include "engine/models/mmdit/trunk.h"
#include "engine/sampling/denoiser.h"

namespace gesso::flux {

// All of FLUX but its last layer, which is also the body of a ControlNet.
class FluxNetwork {
 public:
  // What no step changes, with one row for each entry.
  struct Context {
    Tensor text;
    Tensor condition;
    ops::Rotation rotation;
  };
  // Is given the tokens after each block, and may change them. The picture's start at `firstToken`.
  using Visitor = std::function<void(std::size_t block, Tensor& tokens, std::int64_t firstToken)>;

  explicit FluxNetwork(const WeightSource& source);

  Precision precision() const { return precision_; }
  std::int64_t width() const { return width_; }
  std::int64_t inputs(const RunContext& run) const { return imageInput_.layer().inputs(run); }
  std::size_t doubleBlocks() const { return doubles_.size(); }
  std::size_t singleBlocks() const { return singles_.size(); }
  std::size_t blocks() const { return doubles_.size() + singles_.size(); }
  bool isGuided() const { return guidance_.has_value(); }

  // `leading`, if defined, is [1, tokens, width] and goes before the text.
  Context prepare(RunContext& run, const PassSetup& setup,
                  const std::vector<mmdit::PatchGrid>& grids, const Tensor& leading = {}) const;
  // [batch, 1, width]
  Tensor conditionAt(RunContext& run, const Context& context, const PassInput& input) const;
  Tensor embed(RunContext& run, const Tensor& patches) const {
    return imageInput_.forward(run, patches);
  }
  // From the picture's tokens to the same.
  Tensor forward(RunContext& run, Tensor image, const Context& context, const Tensor& condition,
                 const Visitor& visit) const {
    mmdit::Trunk all(blocks());
    return forward(run, all, {}, std::move(image), context, condition, visit);
  }
  Tensor forward(RunContext& run, mmdit::Trunk& trunk, const PassInput& input, Tensor image,
                 const Context& context, const Tensor& condition, const Visitor& visit) const;

 private:
  class DoubleBlock {
   public:
    DoubleBlock(const WeightSource& source, std::int64_t width);
    void forward(RunContext& run, Tensor& text, Tensor& image,
                 const mmdit::BlockInputs& inputs) const;

   private:
    struct Stream {
      Stream(const WeightSource& source, const std::string& name, std::int64_t width);
      mmdit::Modulator modulator;
      mmdit::StreamAttention attention;
      Perceptron feedForward;
    };
    Stream text_;
    Stream image_;
    WeightGroup weights_;
  };

  // Attention and feed-forward side by side, on text and picture as one stream.
  class SingleBlock {
   public:
    SingleBlock(const WeightSource& source, std::int64_t width);
    Tensor forward(RunContext& run, const Tensor& x, const mmdit::BlockInputs& inputs) const;

   private:
    mmdit::Modulator modulator_;
    mmdit::StreamAttention attention_;
    Linear expand_;
    Linear output_;
    WeightGroup weights_;
  };

  Precision precision_;
  std::int64_t width_;
  std::int64_t headWidth_;
  std::int64_t textWidth_;
  Standalone<Linear> imageInput_;
  Standalone<Linear> textInput_;
  Standalone<Perceptron> time_;
  Standalone<Perceptron> pool_;
  std::optional<Standalone<Perceptron>> guidance_;
  std::vector<DoubleBlock> doubles_;
  std::vector<SingleBlock> singles_;
};

}  // namespace gesso::flux
