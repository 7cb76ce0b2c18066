#include "engine/execution/result_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace gesso {

// Each field carries its length, so that ("ab", "c") and ("a", "bc") differ.
void ResultKeyBuilder::add(std::string_view field) {
  fields_ += formatted("{}:{}", field.size(), field);
}

void ResultKeyBuilder::add(const ResultKey& upstream, int output) {
  fields_ += formatted("@{:x}.{:x}.{};", upstream[0], upstream[1], output);
}

ResultKey ResultKeyBuilder::key() const {
  const XXH128_hash_t hash = XXH3_128bits(fields_.data(), fields_.size());
  return {hash.high64, hash.low64};
}

std::shared_ptr<const NodeResult> ResultCache::find(const ResultKey& key) {
  const auto found = byKey_.find(key);
  if (found == byKey_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->result;
}

void ResultCache::insert(const ResultKey& key, std::shared_ptr<const NodeResult> result) {
  std::uint64_t bytes = 0;
  for (const Datum& output : result->outputs) bytes += output.bytes;
  if (bytes > limitBytes_ || byKey_.contains(key)) return;
  entries_.push_front({key, std::move(result), bytes});
  byKey_[key] = entries_.begin();
  for (bytes_ += bytes; bytes_ > limitBytes_; entries_.pop_back()) {
    bytes_ -= entries_.back().bytes;
    byKey_.erase(entries_.back().key);
  }
}

void ResultCache::clear() {
  byKey_.clear();
  entries_.clear();
  bytes_ = 0;
}

}  // namespace gesso
