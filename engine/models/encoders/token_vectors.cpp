#include "engine/models/encoders/token_vectors.h"

#include <algorithm>

namespace gesso {

Tensor tokenVectors(RunContext& run, const WeightGroup& table, std::vector<std::int64_t> ids,
                    std::int64_t length, const WeightGroup& embeddings, TableAccess access) {
  const auto lookUp = [&](Shape shape) {
    const Lease lease = run.lease(table);
    if (access == TableAccess::Loaded)
      return lease.lookUp(table.front(), ops::fromValues(ids, shape));
    shape.push_back(table.front()->shape.back());
    return ops::reshape(lease.readRows(table.front(), ops::fromValues(ids, {-1})), shape);
  };
  if (embeddings.empty()) return lookUp({-1, length});
  // A second look-up, in the tokens' vectors followed by the embeddings'.
  std::vector<std::int64_t> order(ids.size());
  for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
    order[i] = ids[i] < 0 ? std::ssize(ids) - ids[i] - 1 : i;
    ids[i] = std::max<std::int64_t>(ids[i], 0);
  }
  std::vector<Tensor> rows{lookUp({-1})};
  const Lease lease = run.lease(embeddings);
  for (const Weight& vectors : embeddings)
    rows.push_back(ops::copy(ops::reshape(lease[vectors], {-1, table.front()->shape.back()})));
  return ops::lookUp(
      ops::concat(rows, 0),
      ops::transfer(ops::fromValues(order, {-1, length}), run.device(), DType::Int64),
      run.dtype(Precision::Full));
}

}  // namespace gesso
