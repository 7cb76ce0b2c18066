#include "engine/ops/token_attention.h"

#include "engine/ops/product_work.h"

namespace gesso::ops {

Tensor attentionOfOneToken(const Tensor& query, const Tensor& keys, const Tensor& values,
                           std::int64_t headWidth, double scale) {
  TORCH_CHECK(keys.shape() == values.shape() && keys.size(0) == 1 &&
                  query.size(0) * query.size(1) == 1 && keys.size(2) % headWidth == 0 &&
                  query.size(2) % keys.size(2) == 0,
              "attentionOfOneToken: the query, keys and values do not fit each other");
  noteProduct({.attentionFlops = 4 * static_cast<double>(keys.size(1) * query.size(2)),
               .bytes = 2 * static_cast<double>(keys.bytes())},
              query.dtype());
  const std::int64_t shared = keys.size(2) / headWidth;
  const auto byHead = [&](const Tensor& x) {
    return unwrap(x).view({-1, shared, headWidth}).transpose(0, 1);
  };
  const at::Tensor queries = unwrap(query).reshape({shared, -1, headWidth}).mul(scale);
  const at::Tensor shares = queries.bmm(byHead(keys).transpose(1, 2)).softmax(2);
  return wrap(shares.bmm(byHead(values)).view({1, 1, -1}));
}

}  // namespace gesso::ops
