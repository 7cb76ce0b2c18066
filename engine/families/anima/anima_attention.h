#pragma once

#include "engine/models/layers/layers.h"

namespace gesso::anima {

// Of a stack of `blocks`, from its first. The adapter and the main network each have one.
struct Sizes {
  explicit Sizes(const WeightSource& source)
      : width(source.size("blocks.0.self_attn.q_proj.weight", 0)),
        headWidth(source.size("blocks.0.self_attn.q_norm.weight", 0)),
        contextWidth(source.size("blocks.0.cross_attn.k_proj.weight", 1)) {
    if (width % headWidth != 0 || headWidth % 2 != 0)
      throw source.error(formatted("its attention does not divide into heads {} wide", headWidth));
  }

  std::int64_t width;
  std::int64_t headWidth;
  std::int64_t contextWidth;
};

// The projections of one attention, to the tokens themselves or to a context. Queries and keys are
// normalised by the head.
class Attention {
 public:
  using Rotation = std::optional<ops::Rotation>;

  // `output` is the name of the last layer.
  Attention(const WeightSource& source, const char* output, const Sizes& sizes,
            std::int64_t contextWidth)
      : heads_(sizes.width / sizes.headWidth),
        query_(source / "q_proj", sizes.width, sizes.width, Bias::Absent),
        key_(source / "k_proj", contextWidth, sizes.width, Bias::Absent),
        value_(source / "v_proj", contextWidth, sizes.width, Bias::Absent),
        output_(source / output, sizes.width, sizes.width, Bias::Absent),
        queryNorm_(source / "q_norm", sizes.headWidth),
        keyNorm_(source / "k_norm", sizes.headWidth) {}

  std::int64_t heads() const { return heads_; }

  Tensor queries(const Lease& lease, const Tensor& x, const Rotation& rotation = {}) const {
    return queryNorm_.forward(lease, query_.forward(lease, x), rotation);
  }
  Tensor keys(const Lease& lease, const Tensor& context, const Rotation& rotation = {}) const {
    return keyNorm_.forward(lease, key_.forward(lease, context), rotation);
  }
  Tensor values(const Lease& lease, const Tensor& context) const {
    return value_.forward(lease, context);
  }
  Tensor leave(const Lease& lease, const Tensor& attended, const Tensor& residual = {}) const {
    return output_.forward(lease, attended, residual);
  }

 private:
  std::int64_t heads_;
  Linear query_;
  Linear key_;
  Linear value_;
  Linear output_;
  RmsNorm queryNorm_;
  RmsNorm keyNorm_;
};

}  // namespace gesso::anima
