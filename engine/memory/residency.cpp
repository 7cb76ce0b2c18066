#include "engine/memory/residency.h"

#include <algorithm>

#include "engine/ops/memory_meter.h"

namespace gesso {

Tensor Residency::acquire(const Weight& weight, const WeightLayout& layout) {
  std::string key = keyOf(*weight, layout);
  if (const auto found = residents_.find(key); found != residents_.end()) {
    found->second.lastUse = ++uses_;
    return found->second.tensor;
  }
  measureActivations();
  const double start = timeline_.now();
  const auto [tensor, fromDisk, foreseen] = load(key, *weight, layout);
  const std::uint64_t bytes = layout.bytes();
  otherBytes_ += bytes;
  backend_.takeTensorPeak();  // What loading took is no activation.

  const auto planned = stays_.find(key);
  const bool isPlanned = planned != stays_.end();
  const bool isKept = plan_ == nullptr || (isPlanned && planned->second != Stay::Streamed);
  if (isKept) {
    residents_[std::move(key)] = {tensor, weight->parts.front(),
                                  weight->file->header().path.string(), bytes, ++uses_};
    residentBytes_ += bytes;
  }
  std::string reason = isKept      ? "needed now, and there is room to keep it"
                       : isPlanned ? plan_->schedule.streamReason
                                   : "the dry run did not use it";
  if (prefetcher_ && prefetches_ && !foreseen) reason += "; asked for out of the traced order";
  timeline_.add({isKept ? "load" : "stream", weight->parts.front(), fromDisk ? "disk" : "host",
                 std::move(reason), bytes, residentBytes_, start, timeline_.now() - start});
  if (isKept) return tensor;
  return ops::watched(tensor, [this, bytes] {
    measureActivations();
    otherBytes_ -= bytes;
  });
}

Prefetcher::Loaded Residency::load(const std::string& key, const WeightDescription& weight,
                                   const WeightLayout& layout) {
  if (layout.device.isHost()) return {reader_.prepareOnHost(weight, layout), true};
  if (prefetcher_ && storedBytesOf(weight) <= plan_->schedule.ringBytes)
    return prefetcher_->load(key, weight, layout);
  const Tensor stored = ops::buffer(storedBytesOf(weight), {});
  reader_.read(weight, stored);
  return {prepareFromStored(weight, ops::transfer(stored, layout.device, DType::UInt8), layout),
          true};
}

void Residency::evict(const std::vector<Eviction>& evictions) {
  timeline_.beginBlock();
  for (const auto& [key, reason] : evictions) {
    const auto resident = residents_.extract(key);
    if (!resident) continue;
    residentBytes_ -= resident.mapped().bytes;
    timeline_.add({"evict", resident.mapped().name, "", reason, resident.mapped().bytes,
                   residentBytes_, timeline_.now()});
  }
}

void Residency::evictAll(const std::string& reason) {
  std::vector<Eviction> all;
  all.reserve(residents_.size());
  for (const auto& [key, resident] : residents_) all.push_back({key, reason});
  evict(all);
  reader_.keepPinned({});
}

void Residency::beginNode(const NodePlan& plan) {
  plan_ = &plan;
  for (std::size_t i = 0; i < plan.keys.size(); ++i) stays_[plan.keys[i]] = plan.schedule.stays[i];
  activationBytes_ = 0;
  otherBytes_ = MemoryMeter::noLimit;  // In case the ring cannot be made.
  if (plan.schedule.ringBytes > 0) prefetcher_.emplace(backend_, reader_, plan, prefetches_);
  otherBytes_ = backend_.tensorBytes();
  backend_.takeTensorPeak();
}

void Residency::endNode() {
  prefetcher_.reset();
  stays_.clear();
  plan_ = nullptr;
}

std::uint64_t Residency::measureActivations() {
  const std::uint64_t peak = backend_.takeTensorPeak();
  activationBytes_ = std::max(activationBytes_, peak - std::min(peak, otherBytes_));
  return activationBytes_;
}

Situation Residency::situation() const {
  Situation now{.onHost = reader_.holdings()};
  for (const auto& [key, resident] : residents_)
    now.onDevice.push_back({key, resident.file, resident.bytes});
  std::ranges::sort(now.onDevice, std::greater(),
                    [&](const Holding& weight) { return residents_.at(weight.key).lastUse; });
  return now;
}

}  // namespace gesso
