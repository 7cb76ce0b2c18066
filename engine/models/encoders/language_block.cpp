#include "engine/models/encoders/language_block.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/host_loops.h"
#include "engine/ops/in_place.h"
#include "engine/ops/token_attention.h"

namespace gesso {
namespace {

Linear withAnyBias(const WeightSource& source, std::int64_t in, std::int64_t out) {
  return {source, in, out, source.has("bias") ? Bias::Present : Bias::Absent};
}

std::optional<LanguageNorm> anyHeadNorm(const WeightSource& attention, const char* name,
                                        const LanguageConfig& config) {
  if (!attention.has("q_norm")) return std::nullopt;
  return LanguageNorm(attention / name, config.headWidth, config);
}

std::variant<LanguageAttention, GatedDeltaNet> attentionOfLayer(const WeightSource& layer,
                                                                std::int64_t width,
                                                                const LanguageConfig& config) {
  if (layer.has("linear_attn")) return GatedDeltaNet(layer / "linear_attn", width, config);
  return LanguageAttention(layer / "self_attn", width, config);
}

// Hides the keys that lie `window` tokens or more before a query. The queries are the last tokens.
Tensor slidingWindowMask(const RunContext& run, std::int64_t queries, std::int64_t keys,
                         std::int64_t window) {
  if (window == 0 || window >= keys) return {};
  const auto fill = [&](ops::Results out, const std::vector<ops::Values>& /*in*/) {
    for (std::int64_t i = 0; i < std::ssize(out); ++i)
      out[i] = keys - queries + i / keys - i % keys < window ? 1 : 0;
  };
  return run.place(ops::computed({1, 1, queries, keys}, {}, fill), Precision::Full);
}

// Those numbers of each head of [rows, tokens, heads · headWidth], as [rows, tokens, heads, count].
Tensor partOfEachHead(const Tensor& x, std::int64_t headWidth, std::int64_t start,
                      std::int64_t count) {
  return ops::slice(ops::reshape(x, {x.size(0), x.size(1), -1, headWidth}), 3, start, count);
}

Tensor headsSideBySide(const Tensor& x) { return ops::reshape(x, {x.size(0), x.size(1), -1}); }

}  // namespace

Tensor LanguageNorm::forward(const Lease& lease, const Tensor& x) const {
  return ops::rmsNorm(x, addsOne_ ? lease[weight_] + 1 : lease[weight_], epsilon_);
}

LanguageAttention::LanguageAttention(const WeightSource& source, std::int64_t width,
                                     const LanguageConfig& config)
    : headWidth_(config.headWidth),
      scale_(config.attentionScale),
      window_(config.window),
      isGated_(config.variant == LanguageVariant::Qwen35),
      query_(Linear::sized(source / "q_proj", width)),
      key_(Linear::sized(source / "k_proj", width)),
      value_(withAnyBias(source / "v_proj", width, key_.outputs())),
      output_(withAnyBias(source / "o_proj", query_.outputs() / (isGated_ ? 2 : 1), width)),
      queryNorm_(anyHeadNorm(source, "q_norm", config)),
      keyNorm_(anyHeadNorm(source, "k_norm", config)) {
  if (headWidth_ % 2 != 0 || key_.outputs() % headWidth_ != 0 ||
      query_.outputs() % (key_.outputs() * (isGated_ ? 2 : 1)) != 0)
    throw source.error(formatted("its attention does not divide into heads {} wide", headWidth_));
}

LayerCache LanguageAttention::newCache(RunContext& run, std::int64_t capacity) const {
  const bool isOffloaded = !run.device().isHost() && run.parts(Split::Keys, 2) > 1;
  const auto room = [&] {
    return ops::unfilled({1, capacity, key_.outputs()}, DType::Float32,
                         isOffloaded ? Device() : run.device());
  };
  return {.keys = room(), .values = room()};
}

Tensor LanguageAttention::turned(const Lease& lease, Tensor heads,
                                 const std::optional<LanguageNorm>& norm,
                                 const ops::Rotation& rotation) const {
  if (norm) heads = norm->forward(lease, heads);
  const std::int64_t turning = 2 * rotation.cosines.size(2);
  if (turning == headWidth_) return ops::rotate(heads, rotation);
  const Tensor start = partOfEachHead(heads, headWidth_, 0, turning);
  return headsSideBySide(
      ops::concat(ops::reshape(ops::rotate(headsSideBySide(start), rotation), start.shape()),
                  partOfEachHead(heads, headWidth_, turning, headWidth_ - turning), 3));
}

// Adds the latest keys or values to the cache, and gives all that those tokens may see.
Tensor LanguageAttention::withEarlier(const Tensor& latest, const Tensor& cached,
                                      std::int64_t earlierTokens) const {
  ops::overwrite(ops::slice(cached, 1, earlierTokens, latest.size(1)),
                 ops::transfer(latest, cached.device(), cached.dtype()));
  const std::int64_t seen = window_ > 0 ? std::min(earlierTokens, window_ - 1) : earlierTokens;
  return ops::transfer(ops::slice(cached, 1, earlierTokens - seen, seen + latest.size(1)),
                       latest.device(), latest.dtype());
}

Tensor LanguageAttention::attend(const Lease& lease, const Tensor& x, const Tensor& query,
                                 const Context& context) const {
  Tensor keys = turned(lease, key_.forward(lease, x), keyNorm_, context.rotation);
  Tensor values = value_.forward(lease, x);
  if (context.cache != nullptr) {
    keys = withEarlier(keys, context.cache->keys, context.earlierTokens);
    values = withEarlier(values, context.cache->values, context.earlierTokens);
    if (x.size(1) == 1) {
      return ops::attentionOfOneToken(query, keys, values, headWidth_,
                                      scale_.value_or(1 / std::sqrt(headWidth_)));
    }
  }
  const auto forEachHead = [&](const Tensor& shared) {
    return headsSideBySide(ops::repeat(partOfEachHead(shared, headWidth_, 0, headWidth_), 3,
                                       query.size(2) / key_.outputs()));
  };
  keys = forEachHead(keys);
  values = forEachHead(values);
  const AttentionMask mask{
      .isCausal = true,
      .allowed = slidingWindowMask(lease.run(), x.size(1), keys.size(1), window_),
      .bias = context.paddingBias};
  return ops::attention(query, keys, values, query.size(2) / headWidth_, mask, scale_);
}

Tensor LanguageAttention::forward(const Lease& lease, const Tensor& x, const Context& context,
                                  const Tensor& residual) const {
  Tensor y = query_.forward(lease, x);
  Tensor gate;
  if (isGated_) {
    const auto half = [&](std::int64_t start) {
      return headsSideBySide(partOfEachHead(y, 2 * headWidth_, start, headWidth_));
    };
    gate = ops::activate(half(headWidth_), Activation::Sigmoid);
    y = half(0);
  }
  y = turned(lease, std::move(y), queryNorm_, context.rotation);
  y = attend(lease, x, y, context);
  return output_.forward(lease, isGated_ ? y * gate : y, residual);
}

LanguageBlock::LanguageBlock(const WeightSource& source, std::int64_t width,
                             const LanguageConfig& config)
    : attentionNorm_(source / "input_layernorm", width, config),
      attention_(attentionOfLayer(source, width, config)),
      feedForwardNorm_(source / "post_attention_layernorm", width, config),
      feedForward_(source / "mlp", {"gate_proj", "up_proj", "down_proj"}, width, Activation::Silu),
      weights_(source.group()) {
  if (source.has("mlp.down_proj.bias")) throw source.error("its feed-forward layers have biases");
}

Tensor LanguageBlock::attended(const Lease& lease, const Tensor& x,
                               const LanguageAttention::Context& context) const {
  const Tensor normed = attentionNorm_.forward(lease, x);
  if (const auto* full = std::get_if<LanguageAttention>(&attention_))
    return full->forward(lease, normed, context, x);
  const auto& linear = std::get<GatedDeltaNet>(attention_);
  return linear.forward(
      lease, normed,
      context.cache != nullptr ? *context.cache : linear.newCache(lease.run(), x.size(0)), x);
}

Tensor LanguageBlock::fedForward(const Lease& lease, const Tensor& x) const {
  return feedForward_.forward(lease, feedForwardNorm_.forward(lease, x), x);
}

Tensor LanguageBlock::forward(RunContext& run, Tensor x, const ops::Rotation& rotation,
                              const Tensor& paddingBias) const {
  const Lease lease = run.lease(weights_);
  x = attended(lease, x, {rotation, paddingBias});
  return inTokenChunks(run, x, 1, [&](const Tensor& chunk, std::int64_t /*start*/) {
    return fedForward(lease, chunk);
  });
}

LayerCache LanguageBlock::newCache(RunContext& run, std::int64_t capacity) const {
  if (const auto* linear = std::get_if<GatedDeltaNet>(&attention_)) return linear->newCache(run, 1);
  return std::get<LanguageAttention>(attention_).newCache(run, capacity);
}

void LanguageBlock::extend(RunContext& run, const Tensor& x, const ops::Rotation& rotation,
                           const LayerCache& cache, std::int64_t earlierTokens) const {
  // The plan does not choose this, since other pieces would round differently, and one token that
  // is drawn differently changes all the text after it.
  constexpr std::int64_t pieceTokens = 1024;
  const Lease lease = run.lease(weights_);
  for (std::int64_t start = 0; start < x.size(1); start += pieceTokens) {
    run.throwIfCancelled();
    const std::int64_t count = std::min(pieceTokens, x.size(1) - start);
    const Tensor piece = ops::slice(x, 1, start, count);
    const LanguageAttention::Context context{
        .rotation = {ops::slice(rotation.cosines, 0, start, count),
                     ops::slice(rotation.sines, 0, start, count), rotation.pairsNeighbours},
        .cache = &cache,
        .earlierTokens = earlierTokens + start};
    ops::overwrite(piece, fedForward(lease, attended(lease, piece, context)));
  }
}

}  // namespace gesso
