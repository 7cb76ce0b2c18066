#include "engine/families/qwen_image_21/block.h"

#include <utility>

namespace gesso::qwen_image_21 {
namespace {

mmdit::StreamAttention::Names attentionNames() {
  return {.inputs = {"to_q", "to_k", "to_v"},
          .output = "to_out.0",
          .queryNorm = "norm_q",
          .keyNorm = "norm_k",
          .bias = Bias::Absent};
}

// A segment at a time, which needs no mask tensor and so lets every device use its fastest kernel.
Tensor attendWithin(const Prefix& prefix, const mmdit::Heads& all, std::int64_t heads) {
  std::vector<Tensor> parts;
  parts.reserve(prefix.segments.size());
  for (const Sequence::Segment& segment : prefix.segments) {
    const std::int64_t end = segment.start + segment.length;
    parts.push_back(ops::attention(
        ops::slice(all.queries, 1, segment.start, segment.length), ops::slice(all.keys, 1, 0, end),
        ops::slice(all.values, 1, 0, end), heads, {.isCausal = segment.isText}));
  }
  return ops::concat(parts, 1);
}

}  // namespace

Block::Block(const WeightSource& source, std::int64_t width)
    : attention_(source / "attn", attentionNames(), width),
      feedForward_(source / "img_mlp",
                   {.gate = "gate_up.part0", .up = "gate_up.part1", .down = "out"}, width,
                   Activation::Silu),
      weights_(source.group()) {}

KeysAndValues Block::advance(const Lease& lease, Prefix& prefix, std::int64_t heads,
                             bool isLast) const {
  mmdit::Heads all =
      attention_.enter(lease, prefix.modulations.attention.before(prefix.tokens), prefix.rotation);
  if (!isLast) {
    lease.run().throwIfCancelled();
    Tensor attended = attendWithin(prefix, all, heads);
    all.queries = {};
    prefix.tokens = afterAttention(lease, prefix.tokens, std::move(attended), prefix.modulations);
  }
  return {all.keys, all.values};
}

Tensor Block::forward(const Lease& lease, const Tensor& x, KeysAndValues prefix,
                      const Modulations& modulations, const mmdit::BlockInputs& inputs) const {
  std::vector<mmdit::Heads> heads(1);
  mmdit::Heads& own = heads.front();
  own = attention_.enter(lease, modulations.attention.before(x), inputs.rotation);
  own.keys = ops::concat(std::exchange(prefix.keys, {}), own.keys, 1);
  own.values = ops::concat(std::exchange(prefix.values, {}), own.values, 1);
  lease.run().throwIfCancelled();
  Tensor attended = mmdit::attend(lease, std::move(heads), inputs);
  return afterAttention(lease, x, std::move(attended), modulations);
}

Tensor Block::afterAttention(const Lease& lease, const Tensor& x, Tensor attended,
                             const Modulations& modulations) const {
  Tensor h = attention_.leave(lease, std::exchange(attended, {}));
  h = modulations.attention.after(x, h);
  lease.run().throwIfCancelled();
  return mmdit::feedForward(lease, feedForward_, h, modulations.feedForward);
}

}  // namespace gesso::qwen_image_21
