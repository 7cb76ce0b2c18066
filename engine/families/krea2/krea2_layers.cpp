#include "engine/families/krea2/krea2_layers.h"

#include "engine/ops/arithmetic.h"

namespace gesso::krea2 {

Tensor Norm::forward(const Lease& lease, const Tensor& x,
                     const std::optional<ops::Rotation>& rotation) const {
  return ops::rmsNorm(x, lease[weight_] + 1.0, epsilon_, rotation);
}

// The scale joins the gains, which saves a pass over the tokens.
Tensor Norm::modulated(const Lease& lease, const Tensor& x, const Tensor& scale,
                       const Tensor& shift) const {
  const auto gainOf = [](const Tensor& offset) {
    return ops::convert(offset, DType::Float32) + 1.0;
  };
  const Tensor gains =
      ops::convert(gainOf(lease[weight_]) * gainOf(ops::reshape(scale, {-1})), x.dtype());
  return ops::rmsNorm(x, gains, epsilon_) + shift;
}

GatedAttention::GatedAttention(const WeightSource& source, std::int64_t width, double epsilon)
    : headWidth_(source.size("qknorm.qnorm.scale", 0)),
      query_(source / "wq", width, width, Bias::Absent),
      key_(source / "wk", width, source.size("wk.weight", 0), Bias::Absent),
      value_(source / "wv", width, key_.outputs(), Bias::Absent),
      gate_(source / "gate", width, width, Bias::Absent),
      output_(source / "wo", width, width, Bias::Absent),
      queryNorm_(source / "qknorm.qnorm", headWidth_, epsilon),
      keyNorm_(source / "qknorm.knorm", headWidth_, epsilon) {
  if (key_.outputs() % headWidth_ != 0 || width % key_.outputs() != 0)
    throw source.error(formatted("its attention does not divide into heads {} wide", headWidth_));
}

mmdit::Heads GatedAttention::enter(const Lease& lease, const Tensor& x,
                                   const std::optional<ops::Rotation>& rotation) const {
  const std::int64_t sharing = query_.outputs() / key_.outputs();
  const auto forEachHead = [&](const Tensor& shared) {
    if (sharing == 1) return shared;
    const Tensor heads = ops::reshape(shared, {x.size(0), x.size(1), -1, headWidth_});
    return ops::reshape(ops::repeat(heads, 3, sharing), x.shape());
  };
  mmdit::Heads heads;
  heads.queries = queryNorm_.forward(lease, query_.forward(lease, x), rotation);
  heads.keys = forEachHead(keyNorm_.forward(lease, key_.forward(lease, x), rotation));
  heads.values = forEachHead(value_.forward(lease, x));
  return heads;
}

Tensor GatedAttention::leave(const Lease& lease, const Tensor& x, const Tensor& attended) const {
  Tensor h = gate_.forward(lease, x);
  h = ops::activate(h, Activation::Sigmoid);
  h = h * attended;
  return output_.forward(lease, h);
}

Sublayers::Sublayers(const WeightSource& source, std::int64_t width, double epsilon)
    : attentionNorm(source / "prenorm", width, epsilon),
      attention(source / "attn", width, epsilon),
      feedForwardNorm(source / "postnorm", width, epsilon),
      feedForward(source / "mlp", {.gate = "gate", .up = "up", .down = "down"}, width,
                  Activation::Silu, GatedPerceptron::Overflow::Clamp) {}

}  // namespace gesso::krea2
