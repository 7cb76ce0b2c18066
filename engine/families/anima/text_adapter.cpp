#include "engine/families/anima/text_adapter.h"

#include "engine/models/layers/rotation.h"
#include "engine/ops/arithmetic.h"

namespace gesso::anima {

TextAdapter::Block::Block(const WeightSource& source, const Sizes& sizes)
    : selfNorm_(source / "norm_self_attn", sizes.width),
      self_(source / "self_attn", "o_proj", sizes, sizes.width),
      crossNorm_(source / "norm_cross_attn", sizes.width),
      cross_(source / "cross_attn", "o_proj", sizes, sizes.contextWidth),
      feedForwardNorm_(source / "norm_mlp", sizes.width),
      feedForward_(source / "mlp", {"0", "2"}, sizes.width, Activation::Gelu, sizes.width),
      weights_(source.group()) {}

Tensor TextAdapter::Block::forward(RunContext& run, const Sequence& own,
                                   const Sequence& context) const {
  const Lease lease = run.lease(weights_);
  Tensor x = own.tokens;
  const auto attend = [&](const Attention& attention, const Tensor& normal, const Sequence& to) {
    const Tensor queries = attention.queries(lease, normal, own.rotation);
    const Tensor keys = attention.keys(lease, to.tokens, to.rotation);
    const Tensor values = attention.values(lease, to.tokens);
    x = attention.leave(lease, ops::attention(queries, keys, values, attention.heads()), x);
  };
  const Tensor normal = selfNorm_.forward(lease, x);
  attend(self_, normal, {normal, own.rotation});
  attend(cross_, crossNorm_.forward(lease, x), context);
  return x + feedForward_.forward(lease, feedForwardNorm_.forward(lease, x));
}

TextAdapter::TextAdapter(const WeightSource& source, std::int64_t outputs)
    : sizes_(source),
      precision_(source.precision()),
      table_{source.requireMatrix("embed.weight", sizes_.width, WeightForm::Table)},
      output_(source / "out_proj", sizes_.width, outputs),
      norm_(source / "norm", outputs) {
  constexpr std::int64_t t5Tokens = 32100;
  if (source.size("embed.weight", 0) < t5Tokens || source.size("embed.weight", 1) != sizes_.width)
    throw source.error(
        formatted("`embed.weight` lacks a row of {} for each of T5's tokens", sizes_.width));
  for (std::int64_t i = 0; i < source.count("blocks"); ++i)
    blocks_.emplace_back(source / "blocks" / i, sizes_);
}

TextAdapter::Sequence TextAdapter::inOrder(RunContext& run, Tensor tokens) const {
  const std::vector<double> frequencies = rotaryFrequencies(sizes_.headWidth, 10000);
  ops::Rotation rotation = rotationOf(run, tokens.size(1), std::ssize(frequencies),
                                      [&](std::int64_t token, std::int64_t pair) {
                                        return static_cast<double>(token) * frequencies[pair];
                                      });
  rotation.pairsNeighbours = false;
  return {std::move(tokens), std::move(rotation)};
}

Tensor TextAdapter::forward(RunContext& run, const Tensor& states, const T5Tokens& tokens) const {
  const Sequence context = inOrder(run, run.place(states, precision_));
  const std::int64_t length = std::ssize(tokens.ids);
  Sequence own = inOrder(
      run, run.lease(table_).lookUp(table_.front(), ops::fromValues(tokens.ids, {1, length})));
  for (const Block& block : blocks_) own.tokens = block.forward(run, own, context);
  const Tensor adapted = norm_.forward(run, output_.forward(run, own.tokens));
  return adapted * run.place(ops::fromValues(tokens.weights, {1, length, 1}), precision_);
}

}  // namespace gesso::anima
