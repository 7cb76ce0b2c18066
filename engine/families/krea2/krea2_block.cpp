#include "engine/families/krea2/krea2_block.h"

#include "engine/ops/arithmetic.h"

namespace gesso::krea2 {

Block::Modulations Block::modulationsAt(const Lease& lease, const Tensor& time) const {
  const Tensor all = time + lease[modulation_];
  const std::int64_t width = all.size(2) / 6;
  const auto vector = [&](std::int64_t index) { return ops::slice(all, 2, index * width, width); };
  return {{vector(0), vector(1), vector(2)}, {vector(3), vector(4), vector(5)}};
}

// The gate's input is normalised again here, so that nothing but `x` is held during attention.
Tensor Block::afterAttention(const Lease& lease, const Tensor& x, const Tensor& attended,
                             const Modulations& modulations) const {
  const auto& [first, second] = modulations;
  Tensor change = layers_.attentionNorm.modulated(lease, x, first.scale, first.shift);
  change = layers_.attention.leave(lease, change, attended);
  const Tensor h = ops::clampOverflow(ops::addProduct(x, change, first.gate));
  change = layers_.feedForwardNorm.modulated(lease, h, second.scale, second.shift);
  change = layers_.feedForward.forward(lease, change);
  return ops::clampOverflow(ops::addProduct(h, change, second.gate));
}

void Block::forward(RunContext& run, std::span<Span> spans,
                    const mmdit::BlockInputs& inputs) const {
  const Lease lease = run.lease(weights_);
  std::vector<mmdit::Heads> heads;
  heads.reserve(spans.size());
  for (std::int64_t first = 0; const Span& span : spans) {
    const Modulation modulation = modulationsAt(lease, span.time).attention;
    const std::int64_t length = span.tokens.size(1);
    heads.push_back(layers_.attention.enter(
        lease,
        layers_.attentionNorm.modulated(lease, span.tokens, modulation.scale, modulation.shift),
        inputs.rotationOf(first, length)));
    first += length;
  }
  run.throwIfCancelled();
  const Tensor attended = mmdit::attend(lease, std::move(heads), inputs);
  for (std::int64_t first = 0; Span& span : spans) {
    run.throwIfCancelled();
    const Modulations modulations = modulationsAt(lease, span.time);
    span.tokens = inTokenChunks(run, span.tokens, 1, [&](const Tensor& chunk, std::int64_t start) {
      return afterAttention(lease, chunk, ops::slice(attended, 1, first + start, chunk.size(1)),
                            modulations);
    });
    first += span.tokens.size(1);
  }
}

Tensor FinalLayer::forward(const Lease& lease, const Tensor& x, const Tensor& time) const {
  const Tensor both = time + lease[modulation_];
  return output_.forward(
      lease, norm_.modulated(lease, x, ops::slice(both, 1, 0, 1), ops::slice(both, 1, 1, 1)));
}

}  // namespace gesso::krea2
