#pragma once

#include "engine/models/mmdit/stream.h"

namespace gesso::flux3 {

// Attention and a gated feed-forward layer side by side, under one modulation.
class Block {
 public:
  Block(const WeightSource& source, std::int64_t width);

  // Those of a stack. There is at least one, or the file is refused by the tensor that it lacks.
  static std::vector<Block> allIn(const WeightSource& source, const std::string& stack,
                                  std::int64_t width);

  Tensor forward(RunContext& run, const Tensor& x, const mmdit::Modulation& modulation,
                 const mmdit::BlockInputs& inputs) const;

 private:
  mmdit::StreamAttention attention_;
  GatedPerceptron feedForward_;
  WeightGroup weights_;
};

// One kind of token: the text, the picture or the references. Each has blocks of its own, in which
// it attends only to itself, before all three go through the joint ones.
class Mode {
 public:
  struct Names {
    const char* mode;
    const char* input;
    const char* blocks;
  };
  // Tokens that are ready for the joint blocks, and their modulation there.
  struct Output {
    Tensor tokens;
    mmdit::Modulation modulation;
  };

  Mode(const WeightSource& source, const Names& names, std::int64_t width);

  std::int64_t inputs() const { return inputs_; }

  Tensor embed(RunContext& run, const Tensor& x) const { return input_.forward(run, x); }
  // `x` is embedded, and lies from `firstToken` on in the sequence that `inputs` has the rotation
  // of. Its condition is this mode's time.
  Output forward(RunContext& run, Tensor x, mmdit::BlockInputs inputs,
                 std::int64_t firstToken) const;

 private:
  std::int64_t inputs_;
  Standalone<Linear> input_;
  Standalone<mmdit::Modulator> forOwnBlocks_;
  Standalone<mmdit::Modulator> forJointBlocks_;
  std::vector<Block> blocks_;
};

}  // namespace gesso::flux3
