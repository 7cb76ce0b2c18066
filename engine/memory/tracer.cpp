#include "engine/memory/tracer.h"

#include <algorithm>

#include "engine/memory/weight_reader.h"

namespace gesso {

Tracer::Tracer(DryRun& dryRun) : dryRun_(dryRun), start_(dryRun.live()) {
  dryRun_.takePeak();
  dryRun_.takeWork();
  trace_.moments.emplace_back();
}

Tensor Tracer::acquire(const Weight& weight, const WeightLayout& layout) {
  const auto [entry, isNew] = indices_.emplace(keyOf(*weight, layout), trace_.weights.size());
  if (isNew) {
    handles_[entry->first] = weight;
    trace_.weights.push_back({entry->first, weight->file->header().path.string(), layout.bytes(),
                              storedBytesOf(*weight), loadingBytes(*weight, layout)});
  }
  const std::size_t index = entry->second;
  blockBytes_ += trace_.weights[index].storedBytes;
  trace_.largestBlockBytes = std::max(trace_.largestBlockBytes, blockBytes_);
  add({Moment::Kind::Acquire, index});
  return ops::watched(ops::shapeOnlyWeight(layout),
                      [this, index] { add({Moment::Kind::Release, index}); });
}

std::uint64_t Tracer::loadingBytes(const WeightDescription& weight, const WeightLayout& layout) {
  const bool isHost = layout.device.isHost();
  if (layout.form == WeightForm::Stored) return isHost ? storedBytesOf(weight) : 0;
  const std::uint64_t mappedBytes = isHost ? mappedBytesOf(weight) : 0;
  if (!takesArithmetic(weight)) return mappedBytes + layout.preparingBytes();
  // It is computed only when the plan loads it, so this is measured apart from the activations.
  add({});
  const auto bytes = static_cast<std::int64_t>(std::max(layout.bytes(), sizeof(double)));
  prepareFromNothing(
      weight, layout,
      ops::shapeOnlyWeight({{bytes}, WeightForm::Stored, layout.device, DType::UInt8}));
  dryRun_.takeWork();
  const Footprint peak = dryRun_.takePeak();
  const Footprint live = dryRun_.live();
  return mappedBytes + (isHost ? peak.host - live.host : peak.device - live.device);
}

void Tracer::noteMostParts(Split split, std::int64_t parts) {
  trace_.mostSplits[split] = std::max(trace_.mostSplits[split], parts);
}

std::size_t Tracer::beginRepeat() {
  add({});
  return trace_.moments.size() - 1;
}

void Tracer::endRepeat(std::size_t begun, std::int64_t times) {
  for (std::size_t i = begun; i < trace_.moments.size(); ++i)
    trace_.moments[i].times *= static_cast<double>(times);
  add({Moment::Kind::Repeat, begun, times - 1});
}

NodeTrace Tracer::finish() {
  add({});
  trace_.extentBytes = extent_.bytes();
  return std::move(trace_);
}

void Tracer::add(Moment moment) {
  trace_.moments.back().peak = sinceStart(dryRun_.takePeak());
  trace_.moments.back().work = dryRun_.takeWork();
  moment.live = sinceStart(dryRun_.live());
  trace_.moments.push_back(moment);
}

Footprint Tracer::sinceStart(Footprint bytes) const {
  return {bytes.device - std::min(bytes.device, start_.device),
          bytes.host - std::min(bytes.host, start_.host)};
}

}  // namespace gesso
