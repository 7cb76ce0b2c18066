#pragma once

#include <span>
#include <variant>

#include "engine/models/encoders/picture_patches.h"
#include "engine/models/layers/layers.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/attention.h"

// The layers of Qwen's vision towers. Qwen2.5-VL's have RMS norms and a gated feed-forward layer;
// Qwen3-VL's and Qwen3.5's have layer norms and a plain one.
namespace gesso {

class VisionNorm {
 public:
  VisionNorm(const WeightSource& source, std::int64_t width);

  Tensor forward(const Lease& lease, const Tensor& x) const;

 private:
  std::variant<RmsNorm, LayerNorm> norm_;
};

class VisionBlock {
 public:
  VisionBlock(const WeightSource& source, std::int64_t width, std::int64_t heads);

  // x: [1, patches, width]. A patch attends only to its own window.
  Tensor forward(RunContext& run, Tensor x, const ops::Rotation& rotation,
                 std::span<const PatchGrid::WindowRun> windows) const;

 private:
  Tensor attend(const Lease& lease, const Tensor& x, const ops::Rotation& rotation,
                std::span<const PatchGrid::WindowRun> windows) const;
  Tensor feedForward(const Lease& lease, const Tensor& x) const;

  std::int64_t heads_;
  VisionNorm attentionNorm_;
  Linear input_;  // Queries, keys and values side by side.
  Linear output_;
  VisionNorm feedForwardNorm_;
  std::optional<Linear> gate_;
  Linear up_;
  Linear down_;
  WeightGroup weights_;
};

// Turns the four patches of each cell into one of the language model's tokens.
class PatchMerger {
 public:
  PatchMerger(const WeightSource& source, std::int64_t width, std::int64_t tokenWidth);

  // [cells, tokenWidth] from [1, patches, width].
  Tensor forward(RunContext& run, const Tensor& x) const;

 private:
  std::int64_t cellWidth_;
  std::int64_t normWidth_;  // DeepStack's mergers normalise whole cells, and the last one patches.
  VisionNorm norm_;
  Linear first_;
  Linear second_;
  WeightGroup weights_;
};

}  // namespace gesso
