#include "engine/families/krea2/text_fusion.h"

#include "engine/ops/arithmetic.h"

namespace gesso::krea2 {

Tensor TextFusion::Block::attend(const Lease& lease, const Tensor& x) const {
  const Tensor normal = layers_.attentionNorm.forward(lease, x);
  const auto attended = [&] {
    const mmdit::Heads heads = layers_.attention.enter(lease, normal);
    return ops::attention(heads.queries, heads.keys, heads.values, layers_.attention.heads());
  }();
  return ops::clampOverflow(x + layers_.attention.leave(lease, normal, attended));
}

Tensor TextFusion::Block::forward(RunContext& run, Tensor x) const {
  const Lease lease = run.lease(weights_);
  const Shape shape = x.shape();
  // Each row of the batch attends only to itself, so the plan may take some rows at a time.
  x = inTokenChunks(
      run, x, 0, [&](const Tensor& rows, std::int64_t /*start*/) { return attend(lease, rows); });
  const auto feedForward = [&](const Tensor& chunk, std::int64_t /*start*/) {
    return ops::clampOverflow(
        layers_.feedForward.forward(lease, layers_.feedForwardNorm.forward(lease, chunk), chunk));
  };
  return ops::reshape(inTokenChunks(run, ops::reshape(x, {1, -1, shape.back()}), 1, feedForward),
                      shape);
}

TextFusion::TextFusion(const WeightSource& source, double epsilon)
    : width_(source.size("layerwise_blocks.0.prenorm.scale", 0)),
      states_(source.size("projector.weight", 1)),
      acrossStates_(blocksIn<Block>(source, "layerwise_blocks", width_, epsilon)),
      sum_(source / "projector", states_, std::int64_t{1}, Bias::Absent),
      acrossTokens_(blocksIn<Block>(source, "refiner_blocks", width_, epsilon)) {}

Tensor TextFusion::forward(RunContext& run, Tensor x) const {
  x = ops::reshape(x, {-1, states_, width_});
  for (const Block& block : acrossStates_) x = block.forward(run, std::move(x));
  x = ops::reshape(ops::permute(x, {0, 2, 1}), {1, -1, states_});
  x = ops::reshape(ops::clampOverflow(sum_.forward(run, x)), {1, -1, width_});
  for (const Block& block : acrossTokens_) x = block.forward(run, std::move(x));
  return x;
}

}  // namespace gesso::krea2
