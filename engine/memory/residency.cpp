#include "engine/memory/residency.h"

#include <algorithm>

#include "engine/ops/in_place.h"
#include "engine/ops/memory_meter.h"

namespace gesso {

Tensor Residency::acquire(const Weight& weight, const WeightLayout& layout) {
  std::string key = keyOf(*weight, layout);
  if (const auto found = residents_.find(key); found != residents_.end()) {
    found->second.lastUse = ++uses_;
    return found->second.tensor;
  }
  const ops::Harvest unseen;  // A weight is no pass's constant.
  measureActivations();
  const double start = timeline_.now();
  const auto [tensor, fromDisk, foreseen] = load(key, *weight, layout);
  const std::uint64_t bytes = layout.bytes();
  otherBytes_ += bytes;
  backend_.takeTensorPeak();  // What loading took is no activation.

  const auto planned = stays_.find(key);
  const bool isPlanned = planned != stays_.end();
  const bool isKept = plan_ == nullptr || (isPlanned && planned->second != Stay::Streamed);
  const std::string& file = weight->file->header().path.native();
  enter({key, file, bytes}, isKept);
  if (isKept) {
    residents_[std::move(key)] = {tensor, weight->parts.front(), file, bytes, ++uses_};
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

void Residency::enter(const Holding& weight, bool isKept) {
  if (isKept) {
    ledger_.add(weight.file, &ModelUse::residentBytes, weight.bytes);
    if (const auto was = streamed_.extract(weight.key))
      ledger_.remove(was.mapped().file, &ModelUse::streamedBytes, weight.bytes);
  } else if (streamed_.try_emplace(weight.key, weight).second) {
    ledger_.add(weight.file, &ModelUse::streamedBytes, weight.bytes);
  }
}

bool Residency::isOf(const std::string& model, const std::string& file) const {
  return model.empty() || ledger_.modelOf(file) == model;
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

void Residency::evict(const std::vector<Eviction>& evictions, const NodeId& node) {
  if (!evictions.empty()) graphs_.clear();
  timeline_.beginBlock();
  std::vector<ModelEviction> done;
  for (const auto& [key, reason, overrulesPin] : evictions) {
    const auto found = residents_.extract(key);
    if (!found) continue;
    const Resident& resident = found.mapped();
    residentBytes_ -= resident.bytes;
    timeline_.add(
        {"evict", resident.name, "", reason, resident.bytes, residentBytes_, timeline_.now()});
    done.push_back({resident.file, node, reason, resident.bytes, overrulesPin});
  }
  ledger_.evict(std::move(done));
}

void Residency::evictAll(const std::string& reason, const std::string& model) {
  std::vector<Eviction> all;
  for (const auto& [key, resident] : residents_) {
    if (isOf(model, resident.file)) all.push_back({key, reason});
  }
  evict(all);
  std::set<std::string> others;
  for (const Holding& copy : reader_.holdings()) {
    if (!isOf(model, copy.file)) others.insert(copy.key);
  }
  reader_.keepPinned(std::move(others));
  forgetStreamed(model);
}

void Residency::forgetStreamed(const std::string& model) {
  std::erase_if(streamed_, [&](const auto& entry) {
    const Holding& weight = entry.second;
    if (!isOf(model, weight.file)) return false;
    ledger_.remove(weight.file, &ModelUse::streamedBytes, weight.bytes);
    return true;
  });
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
