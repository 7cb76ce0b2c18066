#pragma once

#include "engine/families/krea2/krea2_layers.h"

namespace gesso::krea2 {

// Makes one token of the states that several of the language model's layers have for it. A token's
// states attend to each other and are summed, and then the tokens attend to each other.
class TextFusion {
 public:
  TextFusion(const WeightSource& source, double epsilon);

  std::int64_t width() const { return width_; }
  std::int64_t inputs() const { return states_ * width_; }
  // [1, tokens, inputs] to [1, tokens, width].
  Tensor forward(RunContext& run, Tensor x) const;

 private:
  class Block {
   public:
    Block(const WeightSource& source, std::int64_t width, double epsilon)
        : layers_(source, width, epsilon), weights_(source.group()) {}

    Tensor forward(RunContext& run, Tensor x) const;

   private:
    Tensor attend(const Lease& lease, const Tensor& x) const;

    Sublayers layers_;
    WeightGroup weights_;
  };

  std::int64_t width_;
  std::int64_t states_;
  std::vector<Block> acrossStates_;
  Standalone<Linear> sum_;
  std::vector<Block> acrossTokens_;
};

// From a fused token to one of the main blocks'.
class TextProjection {
 public:
  TextProjection(const WeightSource& source, std::int64_t in, std::int64_t out, double epsilon)
      : norm_(source / "0", in, epsilon),
        layers_(source, {"1", "3"}, out, Activation::TanhGelu, in) {}

  Tensor forward(const Lease& lease, const Tensor& x) const {
    return layers_.forward(lease, norm_.forward(lease, x));
  }

 private:
  Norm norm_;
  Perceptron layers_;
};

}  // namespace gesso::krea2
