#pragma once

#include "engine/families/krea2/krea2_layers.h"

namespace gesso::krea2 {

// A run of tokens at one timestep. References that are marked as free of noise are a second one.
struct Span {
  Tensor tokens;
  Tensor time;  // [1, 1, 6 · width]: the modulation that every block starts from.
};

// One of the main blocks, which adds a learned modulation of its own to the timestep's.
class Block {
 public:
  Block(const WeightSource& source, std::int64_t width, double epsilon)
      : modulation_(source.require("mod.lin", {6 * width})),
        layers_(source, width, epsilon),
        weights_(source.group()) {}

  // Changes the spans' tokens, which attend to each other as one sequence.
  void forward(RunContext& run, std::span<Span> spans, const mmdit::BlockInputs& inputs) const;

 private:
  // Each is [1, 1, width].
  struct Modulation {
    Tensor scale;
    Tensor shift;
    Tensor gate;
  };
  struct Modulations {
    Modulation attention;
    Modulation feedForward;
  };

  Modulations modulationsAt(const Lease& lease, const Tensor& time) const;
  Tensor afterAttention(const Lease& lease, const Tensor& x, const Tensor& attended,
                        const Modulations& modulations) const;

  Weight modulation_;
  Sublayers layers_;
  WeightGroup weights_;
};

// Back to patches.
class FinalLayer {
 public:
  FinalLayer(const WeightSource& source, std::int64_t width, std::int64_t outputs, double epsilon)
      : modulation_(source.require("modulation.lin", {2, width})),
        norm_(source / "norm", width, epsilon),
        output_(source / "linear", width, outputs) {}

  // `time` is the timestep's embedding, [1, 1, width].
  Tensor forward(const Lease& lease, const Tensor& x, const Tensor& time) const;

 private:
  Weight modulation_;
  Norm norm_;
  Linear output_;
};

}  // namespace gesso::krea2
