#pragma once

#include "engine/models/mmdit/stream.h"

// The layers that the text's blocks and the main ones have in common.
namespace gesso::krea2 {

// An RMS norm whose gains are stored less one.
class Norm {
 public:
  Norm(const WeightSource& source, std::int64_t width, double epsilon)
      : weight_(source.require("scale", {width})), epsilon_(epsilon) {}

  Tensor forward(const Lease& lease, const Tensor& x,
                 const std::optional<ops::Rotation>& rotation = {}) const;
  // norm(x) · (1 + scale) + shift, where each of those is one vector for the whole batch.
  Tensor modulated(const Lease& lease, const Tensor& x, const Tensor& scale,
                   const Tensor& shift) const;

 private:
  Weight weight_;
  double epsilon_;
};

// Grouped-query attention, whose result passes a sigmoid gate that its input sets.
class GatedAttention {
 public:
  GatedAttention(const WeightSource& source, std::int64_t width, double epsilon);

  std::int64_t headWidth() const { return headWidth_; }
  std::int64_t heads() const { return query_.outputs() / headWidth_; }

  // With a key and a value for each head.
  mmdit::Heads enter(const Lease& lease, const Tensor& x,
                     const std::optional<ops::Rotation>& rotation = {}) const;
  // `x` is what entered.
  Tensor leave(const Lease& lease, const Tensor& x, const Tensor& attended) const;

 private:
  std::int64_t headWidth_;
  Linear query_;
  Linear key_;
  Linear value_;
  Linear gate_;
  Linear output_;
  Norm queryNorm_;
  Norm keyNorm_;
};

// A block's two sublayers, each after its norm.
struct Sublayers {
  Sublayers(const WeightSource& source, std::int64_t width, double epsilon);

  Norm attentionNorm;
  GatedAttention attention;
  Norm feedForwardNorm;
  GatedPerceptron feedForward;
};

// At least one, so that a file without any is refused by the tensor that it lacks.
template <typename Block>
std::vector<Block> blocksIn(const WeightSource& source, const char* stack, std::int64_t width,
                            double epsilon) {
  std::vector<Block> blocks;
  for (std::int64_t i = 0; i == 0 || i < source.count(stack); ++i)
    blocks.emplace_back(source / stack / i, width, epsilon);
  return blocks;
}

}  // namespace gesso::krea2
