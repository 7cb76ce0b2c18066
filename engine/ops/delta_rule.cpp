#include "engine/ops/delta_rule.h"

#include <ATen/ops/softplus.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "engine/ops/host_loops.h"
#include "engine/ops/product_work.h"

namespace gesso::ops {
namespace {

constexpr std::int64_t chunkHalvings = 6;
constexpr std::int64_t chunkTokens = 1 << chunkHalvings;

// The inputs with a row for each token: [chunks · batch · heads, tokens in a chunk, width].
struct DeltaRows {
  at::Tensor query;
  at::Tensor key;
  at::Tensor value;
  at::Tensor logDecay;
  at::Tensor strength;
};

at::Tensor normalised(const at::Tensor& x) {
  return x.mul(x.mul(x).sum(-1, /*keepdim=*/true).add_(1e-6).rsqrt_());
}

// `x` is [batch, tokens, its own heads, width]. Zeros fill the last chunk, and change no state.
at::Tensor inChunks(const at::Tensor& x, std::int64_t heads, std::int64_t length) {
  const std::int64_t chunks = (x.size(1) + length - 1) / length;
  const at::Tensor padded =
      at::zeros({x.size(0), chunks * length, x.size(2), heads / x.size(2), x.size(3)}, x.options());
  padded.narrow(1, 0, x.size(1)).copy_(x.unsqueeze(3));
  return padded.view({x.size(0), chunks, length, heads, x.size(3)})
      .permute({1, 0, 3, 2, 4})
      .contiguous()
      .view({-1, length, x.size(3)});
}

at::Tensor oneToken(const DeltaRows& rows, const at::Tensor& state) {
  state.mul_(rows.logDecay.exp());
  const at::Tensor correction = rows.value.sub(rows.key.bmm(state)).mul_(rows.strength);
  state.addcmul_(rows.key.transpose(1, 2), correction);
  return rows.query.bmm(state);
}

// The identity, and then for blocks of 2, 4… tokens along the diagonal, their lower left quarters.
Tensor halvingMasks(Device device) {
  const auto fill = [](Results out, const std::vector<Values>& /*in*/) {
    for (std::int64_t i = 0; i < std::ssize(out); ++i) {
      const std::int64_t level = i / (chunkTokens * chunkTokens);
      const std::int64_t row = i / chunkTokens % chunkTokens;
      const std::int64_t column = i % chunkTokens;
      const bool isInBlock = row >> level == column >> level;
      out[i] = isInBlock && (level == 0 || row >> (level - 1) > column >> (level - 1)) ? 1 : 0;
    }
  };
  return transfer(computed({chunkHalvings + 1, chunkTokens, chunkTokens}, {}, fill), device,
                  DType::Float32);
}

// (I + L)⁻¹, where L is what `x` has below its diagonal. Each round joins the inverses of two
// neighbouring blocks. A power series would take as few products, but where keys repeat its terms
// grow far too large for fp32.
at::Tensor unitLowerInverse(const at::Tensor& x, const at::Tensor& masks) {
  at::Tensor inverse = masks.select(0, 0).sub(x.mul(masks.select(0, 1)));
  for (std::int64_t level = 2; level <= chunkHalvings; ++level)
    inverse = inverse.sub(inverse.bmm(x.mul(masks.select(0, level))).bmm(inverse));
  return inverse;
}

// The paper's chunkwise form: within a chunk all is matrix products, and only the state passes from
// one chunk to the next. It uses `rows` up.
at::Tensor byChunks(const DeltaRows& rows, const at::Tensor& state, const at::Tensor& masks) {
  const at::Tensor logKept = rows.logDecay.cumsum(1);  // Since the chunk's start.
  const at::Tensor kept = logKept.exp();
  const at::Tensor keptBetween = logKept.sub(logKept.transpose(1, 2)).tril_().exp_().tril_();
  const at::Tensor scores = rows.query.bmm(rows.key.transpose(1, 2)).mul_(keptBetween);
  const at::Tensor writtenKeys = rows.key.mul(rows.strength);
  const at::Tensor inverse =
      unitLowerInverse(writtenKeys.bmm(rows.key.transpose(1, 2)).mul_(keptBetween), masks);
  at::Tensor values = inverse.bmm(rows.value.mul_(rows.strength));
  const at::Tensor recalling = inverse.bmm(writtenKeys.mul_(kept));
  rows.query.mul_(kept);
  rows.key.mul_(logKept.narrow(1, chunkTokens - 1, 1).sub(logKept).exp_());

  for (std::int64_t first = 0; first < values.size(0); first += state.size(0)) {
    const auto chunk = [&](const at::Tensor& x) { return x.narrow(0, first, state.size(0)); };
    const at::Tensor corrections = chunk(values).sub(chunk(recalling).bmm(state));
    chunk(values).copy_(chunk(rows.query).bmm(state).add_(chunk(scores).bmm(corrections)));
    state.mul_(chunk(kept).narrow(1, chunkTokens - 1, 1))
        .add_(chunk(rows.key).transpose(1, 2).bmm(corrections));
  }
  return values;
}

}  // namespace

Tensor gatedDeltaRule(const DeltaInputs& inputs, const Tensor& state) {
  const std::int64_t batch = inputs.value.size(0);
  const std::int64_t tokens = inputs.value.size(1);
  const std::int64_t heads = inputs.value.size(2);
  const std::int64_t keyWidth = inputs.key.size(3);
  const std::int64_t valueWidth = inputs.value.size(3);
  TORCH_CHECK(inputs.query.shape() == inputs.key.shape() && heads % inputs.key.size(2) == 0 &&
                  state.shape() == Shape({batch * heads, keyWidth, valueWidth}),
              "gatedDeltaRule: the queries, keys, values and state do not fit each other");
  const std::int64_t length = tokens == 1 ? 1 : chunkTokens;
  const std::int64_t flopsEach =
      6 * keyWidth * valueWidth + length * (6 * keyWidth + 4 * valueWidth + 20 * length);
  noteProduct({.matrixFlops = static_cast<double>(batch * heads * tokens * flopsEach)},
              DType::Float32);

  const Tensor masks = tokens == 1 ? Tensor() : halvingMasks(state.device());
  const auto chunked = [&](const at::Tensor& x) { return inChunks(x, heads, length); };
  const DeltaRows rows{chunked(normalised(unwrap(inputs.query)).div_(std::sqrt(keyWidth))),
                       chunked(normalised(unwrap(inputs.key))), chunked(unwrap(inputs.value)),
                       chunked(unwrap(inputs.logDecay).unsqueeze(3)),
                       chunked(unwrap(inputs.strength).unsqueeze(3))};
  const at::Tensor results =
      tokens == 1 ? oneToken(rows, unwrap(state)) : byChunks(rows, unwrap(state), unwrap(masks));
  return wrap(results.view({-1, batch, heads, length, valueWidth})
                  .permute({1, 0, 3, 2, 4})
                  .reshape({batch, -1, heads, valueWidth})
                  .narrow(1, 0, tokens));
}

Tensor logDecayOf(const Tensor& step, const Tensor& stepBias, const Tensor& logRate) {
  return wrap(at::softplus(unwrap(step).add(unwrap(stepBias))).mul_(unwrap(logRate).exp()).neg_());
}

}  // namespace gesso::ops
