#include "engine/memory/weight_cache.h"

#include <algorithm>
#include <tuple>

namespace gesso {

Tensor WeightCache::acquire(const WeightDescription& weight) {
  if (const auto found = entries_.find(weight.key); found != entries_.end()) {
    found->second.phase = phase_;
    return found->second.tensor;
  }
  Tensor tensor = load(weight);
  if (tensor.bytes() > budgetBytes_) return tensor;
  evictOldest(budgetBytes_ - tensor.bytes(), phase_);
  if (residentBytes_ + tensor.bytes() <= budgetBytes_) {
    entries_.emplace(weight.key, Entry{tensor, phase_});
    residentBytes_ += tensor.bytes();
  }
  return tensor;
}

void WeightCache::setBudget(std::uint64_t bytes) {
  budgetBytes_ = bytes;
  evictOldest(bytes, phase_ + 1);
}

Tensor WeightCache::load(const WeightDescription& weight) {
  const DType dtype = compute_.dtype(weight.precision);
  if (compute_.device.kind == Device::Kind::ShapeOnly)
    return ops::zeros(weight.shape, dtype, compute_.device);
  ++loadCount_;
  std::vector<Tensor> parts;
  for (const std::string& name : weight.parts) {
    const Tensor stored = weight.file->view(name);
    // Parts may be stored in different types.
    parts.push_back(weight.parts.size() == 1 ? stored
                                             : ops::transfer(stored, compute_.device, dtype));
  }
  Tensor prepared = ops::prepareWeight(ops::reshape(ops::concat(parts, 0), weight.shape),
                                       weight.form, compute_.device, dtype);
  for (const std::string& name : weight.parts) weight.file->releasePages(name);
  return prepared;
}

void WeightCache::evictOldest(std::uint64_t keptBytes, std::uint64_t beforePhase) {
  if (residentBytes_ <= keptBytes) return;
  std::vector<decltype(entries_)::iterator> candidates;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second.phase < beforePhase) candidates.push_back(entry);
  }
  std::ranges::sort(candidates, {},
                    [](const auto& entry) { return std::tie(entry->second.phase, entry->first); });
  for (const auto& entry : candidates) {
    if (residentBytes_ <= keptBytes) return;
    residentBytes_ -= entry->second.tensor.bytes();
    entries_.erase(entry);
  }
}

}  // namespace gesso
