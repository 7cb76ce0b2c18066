#include "engine/memory/weight_ledger.h"

#include <algorithm>
#include <utility>

namespace gesso {

void WeightLedger::list(const Models& models) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(models_, [](const auto& entry) { return entry.second == ModelUse{entry.first}; });
  std::erase_if(modelByFile_, [&](const auto& entry) { return !models_.contains(entry.second); });
  for (const auto& [model, files] : models) {
    models_.try_emplace(model, ModelUse{model});
    for (const std::string& file : files) modelByFile_.try_emplace(file, model);
  }
}

std::string WeightLedger::modelOf(const std::string& file) const {
  const std::scoped_lock lock(mutex_);
  const auto found = modelByFile_.find(file);
  return found == modelByFile_.end() ? file : found->second;
}

void WeightLedger::add(const std::string& file, Column column, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  entryOf(file).*column += bytes;
}

void WeightLedger::remove(const std::string& file, Column column, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  entryOf(file).*column -= bytes;
}

void WeightLedger::evict(std::vector<ModelEviction> evictions) {
  const std::scoped_lock lock(mutex_);
  for (ModelEviction& eviction : evictions) {
    ModelUse& entry = entryOf(eviction.model);
    entry.residentBytes -= eviction.bytes;
    eviction.model = entry.model;
    const auto like = std::ranges::find_if(evictions_, [&](const ModelEviction& other) {
      return other.model == eviction.model && other.node == eviction.node &&
             other.reason == eviction.reason;
    });
    if (like == evictions_.end()) {
      evictions_.push_back(std::move(eviction));
    } else {
      like->bytes += eviction.bytes;
    }
  }
}

void WeightLedger::report(MemoryUse& use) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [model, entry] : models_) use.models.push_back(entry);
  use.evictions = std::exchange(evictions_, {});
}

ModelUse& WeightLedger::entryOf(const std::string& file) {
  const std::string& model = modelByFile_.try_emplace(file, file).first->second;
  return models_.try_emplace(model, ModelUse{model}).first->second;
}

}  // namespace gesso
