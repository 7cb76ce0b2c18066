#pragma once

#include "engine/families/qwen_image_21/block.h"

// The layers before the first block and after the last. None has a bias.
namespace gesso::qwen_image_21 {

// From the text encoder's states to tokens.
class TextEmbedder {
 public:
  TextEmbedder(const WeightSource& source, std::int64_t width);

  std::int64_t inputs() const { return norm_->shape.front(); }
  // `states` are in fp32, since no norm has tamed them yet.
  Tensor forward(const Lease& lease, const Tensor& states) const;

 private:
  Weight norm_;
  Linear first_;
  Linear second_;
};

// From the noise level to all that it modulates.
class TimeEmbedder {
 public:
  struct Result {
    Tensor condition;  // For the final layer: [1, 1, width].
    Modulations modulations;
  };

  // `source` is the whole network's place, with a group of its own.
  TimeEmbedder(const WeightSource& source, std::int64_t width);

  // `waves` is [1, 256].
  Result forward(const Lease& lease, const Tensor& waves) const;

 private:
  Linear first_;
  Linear second_;
  Linear modulator_;
};

// Back to latent cells.
class FinalLayer {
 public:
  // `source` is as for TimeEmbedder.
  FinalLayer(const WeightSource& source, std::int64_t width, std::int64_t channels);

  Tensor forward(const Lease& lease, const Tensor& x, const Tensor& condition) const;

 private:
  Linear modulator_;
  Linear output_;
};

}  // namespace gesso::qwen_image_21
