#include "engine/models/encoders/vision_block.h"

#include "engine/models/layers/feed_forward.h"

namespace gesso {
namespace {

constexpr double visionEpsilon = 1e-6;

std::variant<RmsNorm, LayerNorm> eitherNorm(const WeightSource& source, std::int64_t width) {
  if (source.has("bias")) return LayerNorm(source, width, visionEpsilon);
  return RmsNorm(source, width, visionEpsilon);
}

// A layer that Qwen2.5-VL calls `older`, and its successors `newer`.
WeightSource underEitherName(const WeightSource& source, const char* older, const char* newer) {
  return source / (source.has(older) ? older : newer);
}

// llama.cpp stores the three apart.
Linear queriesKeysAndValues(const WeightSource& attention, std::int64_t width) {
  if (!attention.has("q")) return {attention / "qkv", width, 3 * width};
  return Linear::joined(attention, {"q", "k", "v"}, width, width, Bias::Present);
}

}  // namespace

VisionNorm::VisionNorm(const WeightSource& source, std::int64_t width)
    : norm_(eitherNorm(source, width)) {}

Tensor VisionNorm::forward(const Lease& lease, const Tensor& x) const {
  return std::visit([&](const auto& norm) { return norm.forward(lease, x); }, norm_);
}

VisionBlock::VisionBlock(const WeightSource& source, std::int64_t width, std::int64_t heads)
    : heads_(heads),
      attentionNorm_(source / "norm1", width),
      input_(queriesKeysAndValues(source / "attn", width)),
      output_(source / "attn.proj", width, width),
      feedForwardNorm_(source / "norm2", width),
      up_(Linear::sized(underEitherName(source / "mlp", "up_proj", "linear_fc1"), width)),
      down_(underEitherName(source / "mlp", "down_proj", "linear_fc2"), up_.outputs(), width) {
  if (source.has("mlp.gate_proj")) gate_.emplace(source / "mlp.gate_proj", width, up_.outputs());
  weights_ = source.group();
}

Tensor VisionBlock::attend(const Lease& lease, const Tensor& x, const ops::Rotation& rotation,
                           std::span<const PatchGrid::WindowRun> windows) const {
  const std::int64_t width = x.size(2);
  const Tensor all = input_.forward(lease, x);
  const Tensor query = ops::rotate(ops::slice(all, 2, 0, width), rotation);
  const Tensor key = ops::rotate(ops::slice(all, 2, width, width), rotation);
  const Tensor value = ops::slice(all, 2, 2 * width, width);
  ops::Assembly result(x.shape());
  std::int64_t start = 0;
  for (const PatchGrid::WindowRun& alike : windows) {
    const std::int64_t length = alike.windows * alike.patchesEach;
    const auto batched = [&](const Tensor& patches) {
      return ops::reshape(ops::slice(patches, 1, start, length), {alike.windows, -1, width});
    };
    const Tensor attended = ops::attention(batched(query), batched(key), batched(value), heads_);
    result.add(ops::reshape(attended, {1, length, width}), {0, start});
    start += length;
  }
  return result.whole();
}

Tensor VisionBlock::feedForward(const Lease& lease, const Tensor& x) const {
  const Tensor normed = feedForwardNorm_.forward(lease, x);
  Tensor h = (gate_ ? *gate_ : up_).forward(lease, normed);
  h = ops::activate(h, gate_ ? Activation::Silu : Activation::TanhGelu);
  if (gate_) h = h * up_.forward(lease, normed);
  return down_.forward(lease, h, x);
}

Tensor VisionBlock::forward(RunContext& run, Tensor x, const ops::Rotation& rotation,
                            std::span<const PatchGrid::WindowRun> windows) const {
  const Lease lease = run.lease(weights_);
  x = output_.forward(lease, attend(lease, attentionNorm_.forward(lease, x), rotation, windows), x);
  // The plan does not choose these pieces: other ones would round differently, and one token that
  // is written differently changes all the text after it.
  constexpr std::int64_t piecePatches = 1024;
  ops::Assembly result(x.shape());
  run.inPieces(x.size(1), (x.size(1) + piecePatches - 1) / piecePatches,
               [&](std::int64_t start, std::int64_t length) {
                 result.add(feedForward(lease, ops::slice(x, 1, start, length)), {0, start});
               });
  return result.whole();
}

PatchMerger::PatchMerger(const WeightSource& source, std::int64_t width, std::int64_t tokenWidth)
    : cellWidth_(width * PatchGrid::patchesInCell),
      normWidth_(underEitherName(source, "ln_q", "norm").size("weight", 0) == width ? width
                                                                                    : cellWidth_),
      norm_(underEitherName(source, "ln_q", "norm"), normWidth_),
      first_(underEitherName(source, "mlp.0", "linear_fc1"), cellWidth_, cellWidth_),
      second_(underEitherName(source, "mlp.2", "linear_fc2"), cellWidth_, tokenWidth),
      weights_(source.group()) {}

Tensor PatchMerger::forward(RunContext& run, const Tensor& x) const {
  const Lease lease = run.lease(weights_);
  Tensor h = norm_.forward(lease, ops::reshape(x, {1, -1, normWidth_}));
  h = first_.forward(lease, ops::reshape(h, {-1, cellWidth_}));
  h = ops::activate(h, Activation::Gelu);
  return second_.forward(lease, h);
}

}  // namespace gesso
