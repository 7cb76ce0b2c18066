#pragma once

#include "engine/families/anima/anima_attention.h"
#include "engine/models/mmdit/stream.h"

// The layers of Cosmos Predict2 (NVIDIA, 2025).
namespace gesso::anima {

// What the timestep gives every sublayer.
struct Time {
  Tensor embedding;   // [1, 1, width], through its SiLU.
  Tensor modulation;  // [1, 1, 3 · width]: the shift, scale and gate that all start from.
};

class TimeEmbedder {
 public:
  // `source` is the whole network's place, with a group of its own.
  TimeEmbedder(const WeightSource& source, std::int64_t width);

  // `waves` is [1, 1, width].
  Time forward(const Lease& lease, const Tensor& waves) const;

 private:
  RmsNorm norm_;
  Linear first_;
  Linear second_;
};

// AdaLN-LoRA: a sublayer's own change, of low rank, to the modulation that all share.
class Modulator {
 public:
  // With two `vectors`, there is no gate.
  Modulator(const WeightSource& source, std::int64_t width, std::int64_t vectors);

  // In the type of the tokens that it is for.
  mmdit::Modulation forward(const Lease& lease, const Time& time, DType dtype) const;

 private:
  Linear down_;
  Linear up_;
};

// Self-attention, cross-attention to the text, and a feed-forward layer. The tokens between them
// may be of a wider type than the layers compute in.
class Block {
 public:
  struct Inputs {
    const Time& time;
    const Tensor& text;  // [entries, tokens, context width]
    const mmdit::BlockInputs& shared;
  };

  Block(const WeightSource& source, const Sizes& sizes, std::size_t index);

  // In the order in which it visits them.
  std::array<Site, 3> sites() const {
    return {site(Site::Kind::LayerInput), site(Site::Kind::SelfAttention),
            site(Site::Kind::CrossAttention)};
  }
  Tensor forward(RunContext& run, Tensor x, const Inputs& inputs) const;

 private:
  Site site(Site::Kind kind) const { return {kind, Site::Section::Trunk, index_, width_}; }
  Tensor inputOf(LayerInput::Layer layer, const Lease& lease, const Tensor& x, const Inputs& inputs,
                 std::int64_t firstToken = 0) const;
  Tensor attendToItself(const Lease& lease, Tensor x, const Inputs& inputs) const;
  Tensor attendToText(const Lease& lease, Tensor x, const Inputs& inputs) const;

  std::size_t index_;
  std::int64_t width_;
  Modulator selfModulator_;
  Attention self_;
  Modulator crossModulator_;
  Attention cross_;
  Modulator feedForwardModulator_;
  Linear expand_;
  Linear contract_;
  WeightGroup weights_;
};

// Back to patches.
class FinalLayer {
 public:
  FinalLayer(const WeightSource& source, std::int64_t width, std::int64_t outputs)
      : modulator_(source / "adaln_modulation", width, 2),
        output_(source / "linear", width, outputs, Bias::Absent) {}

  Tensor forward(const Lease& lease, const Tensor& x, const Time& time) const;

 private:
  Modulator modulator_;
  Linear output_;
};

}  // namespace gesso::anima
