#pragma once

#include "engine/families/anima/anima_attention.h"
#include "engine/models/layers/feed_forward.h"

namespace gesso::anima {

// Attached to a prompt: its text again, as T5 tokenises it, with each token's weight.
struct T5Tokens {
  std::vector<std::int64_t> ids;
  std::vector<float> weights;
};

// Stands in for the T5 that Cosmos was trained with. It embeds T5's tokens, and they attend to each
// other and to Qwen's states.
class TextAdapter {
 public:
  TextAdapter(const WeightSource& source, std::int64_t outputs);

  std::int64_t inputs() const { return sizes_.contextWidth; }
  // `states` is [1, Qwen's tokens, inputs]. Gives [1, T5's tokens, outputs], times their weights.
  Tensor forward(RunContext& run, const Tensor& states, const T5Tokens& tokens) const;

 private:
  // Tokens, and the rotation for their places in their own text.
  struct Sequence {
    Tensor tokens;
    ops::Rotation rotation;
  };

  class Block {
   public:
    Block(const WeightSource& source, const Sizes& sizes);

    Tensor forward(RunContext& run, const Sequence& own, const Sequence& context) const;

   private:
    RmsNorm selfNorm_;
    Attention self_;
    RmsNorm crossNorm_;
    Attention cross_;
    RmsNorm feedForwardNorm_;
    Perceptron feedForward_;
    WeightGroup weights_;
  };

  Sequence inOrder(RunContext& run, Tensor tokens) const;

  Sizes sizes_;
  Precision precision_;
  WeightGroup table_;
  std::vector<Block> blocks_;
  Standalone<Linear> output_;
  Standalone<RmsNorm> norm_;
};

}  // namespace gesso::anima
