#include "engine/ops/attention.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <ATen/ops/stack.h>
#include <algorithm>
#include <cmath>

#include "engine/ops/cpu/kernels.h"
#include "engine/ops/cpu/tasks.h"
#include "engine/ops/gradients.h"
#include "engine/ops/native.h"

namespace gesso::ops {
namespace {

// [batch, tokens, heads · d] as [batch, heads, tokens, d]
at::Tensor byHead(const Tensor& x, std::int64_t heads) {
  return unwrap(x).unflatten(2, {heads, -1}).transpose(1, 2);
}

// LibTorch's CPU attention goes through BLAS, which is slow on products as thin as one head.
Tensor fusedAttention(const cpu::Kernels& kernels, const Tensor& query, const Tensor& key,
                      const Tensor& value, std::int64_t heads) {
  const at::Tensor q = unwrap(query).stride(2) == 1 ? unwrap(query) : unwrap(query).contiguous();
  const at::Tensor k = byHead(key, heads).contiguous();
  const at::Tensor v = byHead(value, heads).contiguous();
  const at::Tensor output = at::empty(q.sizes(), q.options());
  const std::int64_t queries = q.size(1);
  const std::int64_t keys = k.size(2);
  const std::int64_t depth = k.size(3);
  const std::int64_t tiles = (queries + kernels.mostQueries - 1) / kernels.mostQueries;
  // One for each thread, a whole number of cache lines apart.
  const at::Tensor scratch =
      at::empty({at::get_num_threads(), 2 * depth * kernels.mostQueries}, q.options());
  if (q.is_meta()) return wrap(output);
  const float* queryData = q.const_data_ptr<float>();
  const float* keyData = k.const_data_ptr<float>();
  const float* valueData = v.const_data_ptr<float>();
  auto* outputData = output.data_ptr<float>();
  cpu::shareOut(q.size(0) * heads * tiles, 1, [&](std::int64_t first, std::int64_t last) {
    float* own = scratch.data_ptr<float>() + at::get_thread_num() * scratch.stride(0);
    for (std::int64_t task = first; task < last; ++task) {
      const std::int64_t row = task % tiles * kernels.mostQueries;
      const std::int64_t head = task / tiles % heads;
      const std::int64_t image = task / tiles / heads;
      const std::int64_t headStart = (image * heads + head) * keys * depth;
      kernels.attend({.queries = queryData + image * q.stride(0) + row * q.stride(1) + head * depth,
                      .queryStride = q.stride(1),
                      .queryCount = std::min(kernels.mostQueries, queries - row),
                      .keys = keyData + headStart,
                      .values = valueData + headStart,
                      .keyCount = keys,
                      .depth = depth,
                      .scale = static_cast<float>(1 / std::sqrt(depth)),
                      .output = outputData + ((image * queries + row) * heads + head) * depth,
                      .outputStride = heads * depth,
                      .scratch = own});
    }
  });
  return wrap(output);
}

// What LibTorch's kernels hold beside their result.
std::uint64_t plainWorkspace(const Tensor& query, const Tensor& key, std::int64_t heads) {
  const std::int64_t queries = query.size(1);
  const std::int64_t depth = query.size(2) / heads;
  const std::int64_t rows = query.size(0) * heads * queries;
  const std::uint64_t logSumBytes = allocatedBytes(rows * sizeof(float), query.device().kind);
  if (query.device().kind == Device::Kind::Simulated) return 0;
  if (query.device().isHost()) {
    const std::int64_t block = queries >= 768 ? 256 : queries >= 192 ? 64 : 32;
    const std::int64_t floats =
        std::min(block, queries) * (std::min<std::int64_t>(key.size(1), 512) + 2 + depth);
    return logSumBytes + at::get_num_threads() * floats * sizeof(float);
  }
  // With a depth that no fused kernel takes, the scores are held whole, twice.
  if (depth % 8 != 0) return 2 * rows * key.size(1) * sizeof(float) + 6 * query.bytes();
  return logSumBytes + (depth > 128 ? 2 * query.bytes() : 0);
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t heads,
                 Mask mask) {
  if (isTracked(query, key, value)) return recorded::attention(query, key, value, heads, mask);
  TORCH_CHECK(key.shape() == value.shape() && key.size(0) == query.size(0) &&
                  key.size(2) == query.size(2) && query.size(2) % heads == 0,
              "attention: the queries, keys, values and heads do not fit each other");
  // A GPU's kernels take the batch along a side of their grid that ends at 65,535.
  if (constexpr std::int64_t most = 65535; query.size(0) > most && !query.device().isHost()) {
    std::vector<Tensor> parts;
    for (std::int64_t start = 0; start < query.size(0); start += most) {
      const auto part = [&](const Tensor& x) {
        return slice(x, 0, start, std::min(most, x.size(0) - start));
      };
      parts.push_back(attention(part(query), part(key), part(value), heads, mask));
    }
    return concat(parts, 0);
  }
  noteWork({.attentionFlops = 4 * static_cast<double>(query.size(0) * query.size(1)) *
                              static_cast<double>(key.size(1) * query.size(2))});
  const cpu::Kernels* kernels = cpu::bestKernels();
  if (kernels != nullptr && mask == Mask::None && fusable(query, key, value)) {
    return fusedAttention(*kernels, query, key, value, heads);
  }
  if (const at::Tensor queries = unwrap(query); queries.is_meta()) {
    const at::Tensor output = at::empty(queries.sizes(), queries.options());
    noteWorkspace(plainWorkspace(query, key, heads));
    return wrap(output);
  }
  const at::Tensor result =
      at::scaled_dot_product_attention(byHead(query, heads), byHead(key, heads),
                                       byHead(value, heads), std::nullopt, 0, mask == Mask::Causal);
  return wrap(result.transpose(1, 2).flatten(2));
}

Tensor biasedAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                       std::int64_t heads, const Tensor& bias) {
  noteWork({.matrixFlops = 4 * static_cast<double>(query.size(0) * query.size(1)) *
                           static_cast<double>(key.size(1) * query.size(2))});
  const auto stacked = [&](const Tensor& x) { return byHead(x, heads).contiguous().flatten(0, 1); };
  at::Tensor scores = stacked(query).bmm(stacked(key).transpose(1, 2));
  scores.unflatten(0, {-1, heads}).add_(unwrap(bias));
  scores = scores.softmax(2);
  const at::Tensor result = scores.bmm(stacked(value)).unflatten(0, {-1, heads});
  return wrap(result.transpose(1, 2).contiguous().flatten(2));
}

Tensor rotate(const Tensor& x, const Rotation& rotation) {
  const std::int64_t pairs = rotation.cosines.size(2);
  const std::int64_t side = rotation.pairsNeighbours ? 4 : 3;
  const at::Tensor paired =
      unwrap(x)
          .to(at::kFloat)
          .unflatten(2, rotation.pairsNeighbours ? Shape{-1, pairs, 2} : Shape{-1, 2, pairs});
  const at::Tensor first = paired.select(side, 0);
  const at::Tensor second = paired.select(side, 1);
  const at::Tensor cosines = unwrap(rotation.cosines);
  const at::Tensor sines = unwrap(rotation.sines);
  const at::Tensor turned = at::stack(
      {first.mul(cosines).addcmul_(second, sines, -1), second.mul(cosines).addcmul_(first, sines)},
      side);
  return convert(wrap(turned.flatten(2)), x.dtype());
}

}  // namespace gesso::ops
