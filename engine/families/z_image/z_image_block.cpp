#include "engine/families/z_image/z_image_block.h"

#include "engine/ops/arithmetic.h"

namespace gesso::z_image {
namespace {

// A ControlNet's blocks have diffusers' names, and are not relabelled.
mmdit::StreamAttention::Names attentionNames(const WeightSource& block) {
  constexpr double epsilon = 1e-5;
  if (block.has("attention.to_q")) {
    return {.inputs = {"to_q", "to_k", "to_v"},
            .output = "to_out.0",
            .queryNorm = "norm_q",
            .keyNorm = "norm_k",
            .epsilon = epsilon,
            .bias = Bias::Absent};
  }
  return {.inputs = {"qkv.part0", "qkv.part1", "qkv.part2"},
          .output = "out",
          .queryNorm = "q_norm",
          .keyNorm = "k_norm",
          .epsilon = epsilon,
          .bias = Bias::Absent};
}

std::optional<Linear> modulatorIn(const WeightSource& source, const Block::Sizes& sizes) {
  if (sizes.timeWidth == 0) return std::nullopt;
  return Linear(source / "adaLN_modulation.0", sizes.timeWidth, 4 * sizes.width);
}

}  // namespace

Block::Norms::Norms(const WeightSource& source, const std::string& sublayer, const Sizes& sizes)
    : input_(source / (sublayer + "_norm1"), sizes.width, sizes.epsilon),
      output_(source / (sublayer + "_norm2"), sizes.width, sizes.epsilon) {}

Tensor Block::Norms::before(const Lease& lease, const Tensor& x,
                            const Modulation& modulation) const {
  const Tensor normal = input_.forward(lease, x);
  return modulation.scale.defined() ? normal * modulation.scale : normal;
}

// A few of a sublayer's outputs outgrow fp16, and one infinity would make the token's norm NaN.
Tensor Block::Norms::after(const Lease& lease, const Tensor& x, const Tensor& change,
                           const Modulation& modulation) const {
  const Tensor normal = output_.forward(lease, ops::clampOverflow(change));
  return modulation.gate.defined() ? ops::addProduct(x, normal, modulation.gate) : x + normal;
}

Block::Block(const WeightSource& source, const Sizes& sizes)
    : modulator_(modulatorIn(source, sizes)),
      attentionNorms_(source, "attention", sizes),
      attention_(source / "attention", attentionNames(source), sizes.width),
      feedForwardNorms_(source, "ffn", sizes),
      feedForward_(source / "feed_forward", {.gate = "w1", .up = "w3", .down = "w2"}, sizes.width,
                   Activation::Silu, GatedPerceptron::Overflow::Clamp),
      weights_(source.group()) {}

std::array<Block::Modulation, 2> Block::modulations(const Lease& lease, const Tensor& time) const {
  if (!modulator_) return {};
  const Tensor all = modulator_->forward(lease, time);
  const std::int64_t width = all.size(2) / 4;
  const auto startingAt = [&](std::int64_t start) {
    return Modulation{ops::slice(all, 2, start, width) + 1.0,
                      ops::activate(ops::slice(all, 2, start + width, width), Activation::Tanh)};
  };
  return {startingAt(0), startingAt(2 * width)};
}

Tensor Block::forward(RunContext& run, const Tensor& x, const mmdit::BlockInputs& inputs) const {
  const Lease lease = run.lease(weights_);
  const auto [forAttention, forFeedForward] = modulations(lease, inputs.condition);
  std::vector<mmdit::Heads> heads(1);
  heads.front() =
      attention_.enter(lease, attentionNorms_.before(lease, x, forAttention), inputs.rotation);
  run.throwIfCancelled();
  Tensor h = mmdit::attend(lease, std::move(heads), inputs);
  h = attention_.leave(lease, h);
  h = attentionNorms_.after(lease, x, h, forAttention);
  run.throwIfCancelled();
  return inTokenChunks(run, h, 1, [&](const Tensor& chunk, std::int64_t /*start*/) {
    const Tensor change =
        feedForward_.forward(lease, feedForwardNorms_.before(lease, chunk, forFeedForward));
    return feedForwardNorms_.after(lease, chunk, change, forFeedForward);
  });
}

}  // namespace gesso::z_image
