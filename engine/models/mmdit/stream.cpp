#include "engine/models/mmdit/stream.h"

#include "engine/models/pass_inputs.h"
#include "engine/ops/arithmetic.h"

namespace gesso::mmdit {

Tensor Modulation::before(const Tensor& x) const {
  const Tensor normal = ops::layerNorm(x, {}, {}, 1e-6);
  return ops::addProduct(shift, normal, scale + 1.0);
}

Tensor Modulation::after(const Tensor& x, const Tensor& change) const {
  return ops::addProduct(x, change, gate);
}

std::vector<Modulation> Modulator::forward(const Lease& lease, const Tensor& condition) const {
  const Tensor all = layer_.forward(lease, condition);
  const std::int64_t width = condition.size(2);
  const auto vector = [&](std::int64_t index) {
    return index * width < all.size(2) ? ops::slice(all, 2, index * width, width) : Tensor();
  };
  std::vector<Modulation> modulations;
  for (std::int64_t i = 0; i * width < all.size(2); i += 3)
    modulations.push_back({vector(i), vector(i + 1), vector(i + 2)});
  return modulations;
}

StreamAttention::StreamAttention(const WeightSource& source, const Names& names, std::int64_t width)
    : input_(Linear::joined(source, names.inputs, width, width, Bias::Present)) {
  if (names.queryNorm != nullptr) {
    const std::int64_t run = (source / names.queryNorm).size(names.normWeight, 0);
    if (width % run != 0)
      throw source.error(formatted("a norm {} wide does not divide {}", run, width));
    queryNorm_.emplace(source / names.queryNorm, run, names.epsilon, names.normWeight);
    keyNorm_.emplace(source / names.keyNorm, run, names.epsilon, names.normWeight);
  }
  if (names.output != nullptr) output_.emplace(source / names.output, width, width);
}

Heads StreamAttention::enter(const Lease& lease, const Tensor& x) const {
  const Tensor joined = input_.forward(lease, x);
  const auto part = [&](int index) { return ops::slice(joined, 2, index * x.size(2), x.size(2)); };
  if (!queryNorm_) return {part(0), part(1), part(2)};
  return {queryNorm_->forward(lease, part(0)), keyNorm_->forward(lease, part(1)),
          ops::copy(part(2))};
}

Tensor attend(std::vector<Heads> streams, const BlockInputs& inputs) {
  const auto joined = [&](Tensor Heads::* role) {
    std::vector<Tensor> parts;
    parts.reserve(streams.size());
    for (Heads& stream : streams) parts.push_back(std::move(stream.*role));
    return ops::concat(parts, 1);
  };
  Heads all{joined(&Heads::queries), joined(&Heads::keys), joined(&Heads::values)};
  if (inputs.rotation) {
    all.queries = ops::rotate(all.queries, *inputs.rotation);
    all.keys = ops::rotate(all.keys, *inputs.rotation);
  }
  return ops::attention(all.queries, all.keys, all.values, inputs.heads);
}

void attendTogether(const Lease& lease, std::initializer_list<StreamStep> streams,
                    const BlockInputs& inputs) {
  std::vector<Heads> heads;
  for (const StreamStep& stream : streams)
    heads.push_back(stream.attention.enter(lease, stream.modulation.before(stream.tokens)));
  lease.run().throwIfCancelled();
  const Tensor attended = attend(std::move(heads), inputs);
  std::int64_t start = 0;
  for (const auto& [tokens, attention, modulation] : streams) {
    const Tensor own = ops::slice(attended, 1, start, tokens.size(1));
    start += own.size(1);
    if (attention.hasOutput()) tokens = modulation.after(tokens, attention.leave(lease, own));
  }
  lease.run().throwIfCancelled();
}

FinalLayer::FinalLayer(const WeightSource& source, std::int64_t width)
    : modulator_(source.has("adaLN_modulation.1.part0")
                     ? Linear::joined(source / "adaLN_modulation.1", {"part0", "part1"}, width,
                                      width, Bias::Present)
                     : Linear(source / "adaLN_modulation.1", width, 2 * width)),
      output_(source / "linear", width, source.size("linear.weight", 0)) {}

Tensor FinalLayer::forward(const Lease& lease, const Tensor& x, const Tensor& condition) const {
  return output_.forward(lease, modulator_.forward(lease, condition).front().before(x));
}

Tensor embeddedNumber(RunContext& run, double number, Precision precision) {
  return run.place(ops::timestepEmbedding(number, 256, run.device()), precision);
}

Tensor conditionOf(const Tensor& time, const Tensor& byEntry, std::int64_t pictures) {
  const Tensor sum = ops::activate(byEntry + time, Activation::Silu);
  return forEachPicture(ops::reshape(sum, {sum.size(0), 1, -1}), pictures);
}

}  // namespace gesso::mmdit
