#pragma once

#include "engine/models/mmdit/trunk.h"

namespace gesso::qwen_image {

// The picture's tokens from `firstToken` on are references that are free of noise.
struct CleanTokens {
  Tensor condition;  // As BlockInputs has it, at timestep zero. Undefined if there are none.
  std::int64_t firstToken = 0;
};

// The text and the picture each have their own layers, and share one attention.
class Block {
 public:
  Block(const WeightSource& source, std::int64_t width);

  void forward(RunContext& run, mmdit::Streams& streams, const mmdit::BlockInputs& inputs,
               const CleanTokens& clean = {}) const;

 private:
  struct Stream {
    Stream(const WeightSource& source, const std::string& name,
           const mmdit::StreamAttention::Names& names, std::int64_t width);

    mmdit::Modulator modulator;
    mmdit::StreamAttention attention;
    Perceptron feedForward;
  };

  Stream text_;
  Stream image_;
  WeightGroup weights_;
};

// At least one, so that a file without any is refused by the tensor that it lacks.
std::vector<Block> blocksIn(const WeightSource& source, const char* stack, std::int64_t width);

}  // namespace gesso::qwen_image
