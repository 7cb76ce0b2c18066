#pragma once

#include "engine/families/qwen_image_21/sequence.h"
#include "engine/models/layers/kept_keys.h"
#include "engine/models/mmdit/stream.h"

namespace gesso::qwen_image_21 {

// What one timestep makes of the sublayers. All of the blocks share it.
struct Modulations {
  mmdit::Modulation attention;
  mmdit::Modulation feedForward;
};

// The text and the references on their way through the blocks. They are modulated as at the end of
// sampling and never see the picture, so that way is the same at every step.
struct Prefix {
  Tensor tokens;
  std::vector<Sequence::Segment> segments;
  ops::Rotation rotation;
  Modulations modulations;
};

// Attention and a gated feed-forward layer. The caller takes the lease, so that one serves both the
// prefix and the picture.
class Block {
 public:
  Block(const WeightSource& source, std::int64_t width);

  const WeightGroup& weights() const { return weights_; }

  // Takes the prefix through it, and gives what the picture attends to. Nothing reads the prefix
  // after the last block, so that one leaves it as it is.
  KeysAndValues advance(const Lease& lease, Prefix& prefix, std::int64_t heads, bool isLast) const;

  // The picture's tokens, which see each other and the whole prefix.
  Tensor forward(const Lease& lease, const Tensor& x, KeysAndValues prefix,
                 const Modulations& modulations, const mmdit::BlockInputs& inputs) const;

 private:
  Tensor afterAttention(const Lease& lease, const Tensor& x, Tensor attended,
                        const Modulations& modulations) const;

  mmdit::StreamAttention attention_;
  GatedPerceptron feedForward_;
  WeightGroup weights_;
};

}  // namespace gesso::qwen_image_21
