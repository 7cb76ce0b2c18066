#include "engine/models/mmdit/stream.h"

#include <algorithm>
#include <utility>

#include "engine/models/layers/pass_inputs.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/in_place.h"

namespace gesso::mmdit {
namespace {

// Joins what `work` makes of each run of tokens that has one modulation.
Tensor inSpans(
    const Modulation& first, std::int64_t firstToken, std::int64_t tokens,
    const std::function<Tensor(const Modulation&, std::int64_t start, std::int64_t length)>& work) {
  std::vector<Tensor> parts;
  std::int64_t start = 0;
  for (const Modulation* each = &first; start < tokens; each = each->later.get()) {
    const std::int64_t end =
        each->later ? std::clamp(each->laterFrom - firstToken, start, tokens) : tokens;
    if (end > start) parts.push_back(work(*each, start, end - start));
    start = end;
  }
  return parts.size() == 1 ? parts.front() : ops::concat(parts, 1);
}

}  // namespace

Tensor Modulation::before(const Tensor& x, std::int64_t firstToken) const {
  constexpr double epsilon = 1e-6;
  if (!later) return ops::modulatedNorm(x, scale, shift, epsilon);
  return inSpans(*this, firstToken, x.size(1),
                 [&](const Modulation& own, std::int64_t start, std::int64_t length) {
                   return ops::modulatedNorm(ops::slice(x, 1, start, length), own.scale, own.shift,
                                             epsilon);
                 });
}

Tensor Modulation::after(const Tensor& x, const Tensor& change, std::int64_t firstToken) const {
  if (!later) return ops::addProduct(x, change, gate);
  return inSpans(*this, firstToken, x.size(1),
                 [&](const Modulation& own, std::int64_t start, std::int64_t length) {
                   return ops::addProduct(ops::slice(x, 1, start, length),
                                          ops::slice(change, 1, start, length), own.gate);
                 });
}

Modulation Modulation::followedBy(std::int64_t token, Modulation next) const {
  Modulation result = *this;
  if (later) {
    next = later->followedBy(token, std::move(next));
  } else {
    result.laterFrom = token;
  }
  result.later = std::make_shared<const Modulation>(std::move(next));
  return result;
}

std::vector<Modulation> followedBy(std::vector<Modulation> modulations, std::int64_t token,
                                   const std::vector<Modulation>& next) {
  for (std::size_t i = 0; i < modulations.size(); ++i)
    modulations[i] = modulations[i].followedBy(token, next.at(i));
  return modulations;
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
    : input_(Linear::joined(source, names.inputs, width, 3 * width / std::ssize(names.inputs),
                            names.bias)) {
  if (names.queryNorm != nullptr) {
    const std::int64_t run = (source / names.queryNorm).size(names.normWeight, 0);
    if (width % run != 0)
      throw source.error(formatted("a norm {} wide does not divide {}", run, width));
    queryNorm_.emplace(source / names.queryNorm, run, names.epsilon, names.normWeight);
    keyNorm_.emplace(source / names.keyNorm, run, names.epsilon, names.normWeight);
  }
  if (names.output != nullptr) output_.emplace(source / names.output, width, width, names.bias);
}

Heads StreamAttention::enter(const Lease& lease, const Tensor& x,
                             const std::optional<ops::Rotation>& rotation) const {
  const Tensor joined = input_.forward(lease, x);
  const auto part = [&](int index) { return ops::slice(joined, 2, index * x.size(2), x.size(2)); };
  if (!queryNorm_) {
    const auto turned = [&](const Tensor& heads) {
      return rotation ? ops::rotate(heads, *rotation) : heads;
    };
    return {turned(part(0)), turned(part(1)), part(2)};
  }
  return {queryNorm_->forward(lease, part(0), rotation),
          keyNorm_->forward(lease, part(1), rotation), ops::copy(part(2))};
}

void KeyStore::complete(Heads& heads) {
  if (next_ == kept_.size()) {
    kept_.push_back({ops::copy(heads.keys), ops::copy(heads.values)});
  } else {
    Kept& kept = kept_[next_];
    const std::int64_t tokens = heads.keys.size(1);
    ops::overwrite(ops::slice(kept.keys, 1, kept.nextToken, tokens), heads.keys);
    ops::overwrite(ops::slice(kept.values, 1, kept.nextToken, tokens), heads.values);
    kept.nextToken = (kept.nextToken + tokens) % kept.keys.size(1);
  }
  heads.keys = kept_[next_].keys;
  heads.values = kept_[next_++].values;
}

std::optional<ops::Rotation> BlockInputs::rotationOf(std::int64_t firstToken,
                                                     std::int64_t tokens) const {
  if (!rotation) return std::nullopt;
  return ops::Rotation{ops::slice(rotation->cosines, 0, firstToken, tokens),
                       ops::slice(rotation->sines, 0, firstToken, tokens)};
}

Tensor attend(const Lease& lease, std::vector<Heads> streams, const BlockInputs& inputs) {
  const auto joined = [&](Tensor Heads::* role) {
    std::vector<Tensor> parts;
    parts.reserve(streams.size());
    for (Heads& stream : streams) parts.push_back(std::move(stream.*role));
    return ops::concat(parts, 1);
  };
  Heads all{joined(&Heads::queries), joined(&Heads::keys), joined(&Heads::values)};
  if (inputs.keys != nullptr) inputs.keys->complete(all);
  if (inputs.beforeAttention) inputs.beforeAttention(all);
  return inputs.sites.attend(
      lease, {inputs.attentionSite, all.queries, all.keys, all.values, inputs.heads, inputs.mask,
              inputs.imageTokens, inputs.firstQuery});
}

Tensor attendAlone(const Lease& lease, const StreamAttention& attention, Tensor x,
                   const BlockInputs& inputs) {
  std::vector<Heads> heads(1);
  heads.front() = attention.enter(lease, std::exchange(x, {}), inputs.rotation);
  Tensor attended = attend(lease, std::move(heads), inputs);
  lease.run().throwIfCancelled();
  return attended;
}

void attendTogether(const Lease& lease, std::initializer_list<StreamStep> streams,
                    const BlockInputs& inputs) {
  std::vector<Heads> heads;
  for (std::int64_t first = 0; const auto& [tokens, attention, modulation] : streams) {
    if (!tokens.defined()) continue;
    heads.push_back(attention.enter(lease, modulation.before(tokens),
                                    inputs.rotationOf(first, tokens.size(1))));
    first += tokens.size(1);
  }
  lease.run().throwIfCancelled();
  const Tensor attended = attend(lease, std::move(heads), inputs);
  std::int64_t start = 0;
  for (const auto& [tokens, attention, modulation] : streams) {
    if (!tokens.defined()) continue;
    const Tensor own = ops::slice(attended, 1, start, tokens.size(1));
    start += own.size(1);
    if (attention.hasOutput()) tokens = modulation.after(tokens, attention.leave(lease, own));
  }
  lease.run().throwIfCancelled();
}

FinalLayer::FinalLayer(const WeightSource& source, std::int64_t width, Bias bias)
    : modulator_(source.has("adaLN_modulation.1.part0")
                     ? Linear::joined(source / "adaLN_modulation.1", {"part0", "part1"}, width,
                                      width, bias)
                     : Linear(source / "adaLN_modulation.1", width, 2 * width, bias)),
      output_(source / "linear", width, source.size("linear.weight", 0), bias) {}

Tensor FinalLayer::forward(const Lease& lease, const Tensor& x, const Tensor& condition) const {
  return output_.forward(lease, modulator_.forward(lease, condition).front().before(x));
}

NumberEmbedder::NumberEmbedder(const WeightSource& source, std::int64_t width)
    : first_(source / "in_layer", 256, width, Bias::Absent),
      second_(source / "out_layer", width, width, Bias::Absent) {}

Tensor NumberEmbedder::forward(const Lease& lease, const Tensor& waves) const {
  return second_.forward(lease, ops::activate(first_.forward(lease, waves), Activation::Silu));
}

Tensor embeddedNumber(RunContext& run, double number, Precision precision) {
  return run.place(ops::timestepEmbedding(number, 256, run.device()), precision);
}

Tensor embeddedTime(RunContext& run, const PassInput& input, Precision precision) {
  return run.place(ops::timestepEmbedding(input.sigmaOnDevice * 1000, 256), precision);
}

Tensor conditionOf(const Tensor& time, const Tensor& byEntry, std::int64_t pictures) {
  const Tensor sum = ops::activate(byEntry + time, Activation::Silu);
  return forEachPicture(ops::reshape(sum, {sum.size(0), 1, -1}), pictures);
}

}  // namespace gesso::mmdit
