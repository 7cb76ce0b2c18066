#include "engine/families/anima/anima_block.h"

#include "engine/ops/arithmetic.h"

namespace gesso::anima {

TimeEmbedder::TimeEmbedder(const WeightSource& source, std::int64_t width)
    : norm_(source / "t_embedding_norm", width),
      first_(source / "t_embedder.1.linear_1", width, width, Bias::Absent),
      second_(source / "t_embedder.1.linear_2", width, 3 * width, Bias::Absent) {}

Time TimeEmbedder::forward(const Lease& lease, const Tensor& waves) const {
  return {ops::activate(norm_.forward(lease, waves), Activation::Silu),
          second_.forward(lease, ops::activate(first_.forward(lease, waves), Activation::Silu))};
}

Modulator::Modulator(const WeightSource& source, std::int64_t width, std::int64_t vectors)
    : down_(source / "1", width, source.size("1.weight", 0), Bias::Absent),
      up_(source / "2", down_.outputs(), vectors * width, Bias::Absent) {}

mmdit::Modulation Modulator::forward(const Lease& lease, const Time& time, DType dtype) const {
  const Tensor own = up_.forward(lease, down_.forward(lease, time.embedding));
  const Tensor all = ops::convert(own + ops::slice(time.modulation, 2, 0, own.size(2)), dtype);
  const std::int64_t width = time.embedding.size(2);
  return {ops::slice(all, 2, 0, width), ops::slice(all, 2, width, width),
          all.size(2) > 2 * width ? ops::slice(all, 2, 2 * width, width) : Tensor()};
}

Block::Block(const WeightSource& source, const Sizes& sizes, std::size_t index)
    : index_(index),
      width_(sizes.width),
      selfModulator_(source / "adaln_modulation_self_attn", width_, 3),
      self_(source / "self_attn", "output_proj", sizes, width_),
      crossModulator_(source / "adaln_modulation_cross_attn", width_, 3),
      cross_(source / "cross_attn", "output_proj", sizes, sizes.contextWidth),
      feedForwardModulator_(source / "adaln_modulation_mlp", width_, 3),
      expand_(source / "mlp.layer1", width_, source.size("mlp.layer1.weight", 0), Bias::Absent),
      contract_(source / "mlp.layer2", expand_.outputs(), width_, Bias::Absent),
      weights_(source.group()) {}

Tensor Block::inputOf(LayerInput::Layer layer, const Lease& lease, const Tensor& x,
                      const Inputs& inputs, std::int64_t firstToken) const {
  return inputs.shared.sites.beforeLayer(lease,
                                         {site(Site::Kind::LayerInput), layer, x, firstToken});
}

Tensor Block::attendToItself(const Lease& lease, Tensor x, const Inputs& inputs) const {
  using enum LayerInput::Layer;
  const Attention::Rotation& rotation = inputs.shared.rotation;
  AttentionCall call{
      .site = site(Site::Kind::SelfAttention), .heads = self_.heads(), .pictureTokens = x.size(1)};
  call.query = self_.queries(lease, inputOf(Query, lease, x, inputs), rotation);
  call.key = self_.keys(lease, inputOf(Key, lease, x, inputs), rotation);
  call.value = self_.values(lease, inputOf(Value, lease, x, inputs));
  x = {};
  lease.run().throwIfCancelled();
  return inputs.shared.sites.attend(lease, call);
}

// An entry's pictures are one row of queries, so that they share the text's keys and values.
Tensor Block::attendToText(const Lease& lease, Tensor x, const Inputs& inputs) const {
  const Shape shape = x.shape();
  AttentionCall call{.site = site(Site::Kind::CrossAttention),
                     .heads = cross_.heads(),
                     .pictureTokens = x.size(1)};
  x = cross_.queries(lease, inputOf(LayerInput::Layer::CrossQuery, lease, x, inputs));
  call.query = ops::reshape(x, {inputs.text.size(0), -1, width_});
  call.key = cross_.keys(lease, inputs.text);
  call.value = cross_.values(lease, inputs.text);
  return ops::reshape(inputs.shared.sites.attend(lease, call), shape);
}

Tensor Block::forward(RunContext& run, Tensor x, const Inputs& inputs) const {
  const Lease lease = run.lease(weights_);
  const DType wide = x.dtype();
  mmdit::Modulation modulation = selfModulator_.forward(lease, inputs.time, wide);
  const auto before = [&](const Tensor& tokens) {
    return ops::convert(modulation.before(tokens), inputs.text.dtype());
  };
  const auto after = [&](const Tensor& tokens, const Tensor& change) {
    return modulation.after(tokens, ops::convert(ops::clampOverflow(change), wide));
  };

  Tensor attended = attendToItself(lease, before(x), inputs);
  x = after(x, self_.leave(lease, std::exchange(attended, {})));
  run.throwIfCancelled();

  modulation = crossModulator_.forward(lease, inputs.time, wide);
  attended = attendToText(lease, before(x), inputs);
  x = after(x, cross_.leave(lease, std::exchange(attended, {})));

  modulation = feedForwardModulator_.forward(lease, inputs.time, wide);
  return inTokenChunks(run, x, 1, [&](const Tensor& chunk, std::int64_t start) {
    Tensor h = inputOf(LayerInput::Layer::FeedForward, lease, before(chunk), inputs, start);
    h = expand_.forward(lease, h);
    h = ops::activate(h, Activation::Gelu);
    h = contract_.forward(lease, h);
    return after(chunk, h);
  });
}

Tensor FinalLayer::forward(const Lease& lease, const Tensor& x, const Time& time) const {
  const Tensor normal = modulator_.forward(lease, time, x.dtype()).before(x);
  return output_.forward(lease, ops::convert(normal, time.embedding.dtype()));
}

}  // namespace gesso::anima
