#include "engine/memory/run_context.h"

#include <algorithm>
#include <stdexcept>

namespace gesso {

Lease::Lease(WeightCache& cache, const WeightGroup& group) : group_(group) {
  tensors_.reserve(group.size());
  for (const Weight& weight : group) tensors_.push_back(cache.acquire(*weight));
}

Tensor Lease::operator[](const Weight& weight) const {
  if (!weight) return {};
  const auto found = std::ranges::find(group_, weight);
  if (found == group_.end())
    throw std::logic_error("`" + weight->parts.front() + "` is not in this lease.");
  return tensors_[found - group_.begin()];
}

Lease RunContext::lease(const WeightGroup& group) {
  throwIfCancelled();
  return {weights_, group};
}

void RunContext::throwIfCancelled() const {
  if (blocksStarted_ != nullptr) ++*blocksStarted_;
  if (stop_.stop_requested()) throw Cancelled();
}

}  // namespace gesso
