#include "engine/memory/weight_reader.h"

#include <algorithm>

#include "engine/ops/host_allocator.h"

namespace gesso {
namespace {

std::uint64_t slotBytes(const WeightDescription& weight, const std::string& part) {
  return allocatedBytes(weight.file->entry(part).bytes, Device::Kind::Cuda);
}

// Calls `visit` with each part's name and its bytes in `stored`.
template <typename Visit>
void forEachPart(const WeightDescription& weight, const Tensor& stored, const Visit& visit) {
  std::uint64_t offset = 0;
  for (const std::string& part : weight.parts) {
    visit(part, ops::bytesIn(stored, offset, weight.file->entry(part).bytes));
    offset += slotBytes(weight, part);
  }
}

class MappedPages {
 public:
  explicit MappedPages(const WeightDescription& weight)
      : weight_(weight), charge_(storedBytesOf(weight)) {}
  MappedPages(const MappedPages&) = delete;
  MappedPages& operator=(const MappedPages&) = delete;
  ~MappedPages() {
    for (const std::string& part : weight_.parts) weight_.file->releasePages(part);
  }

 private:
  const WeightDescription& weight_;
  ops::HostCharge charge_;
};

}  // namespace

std::uint64_t storedBytesOf(const WeightDescription& weight) {
  std::uint64_t bytes = 0;
  for (const std::string& part : weight.parts) bytes += slotBytes(weight, part);
  return bytes;
}

Tensor prepareFromStored(const WeightDescription& weight, const Tensor& stored,
                         const WeightLayout& layout) {
  std::vector<Tensor> parts;
  forEachPart(weight, stored, [&](const std::string& part, const Tensor& bytes) {
    parts.push_back(ops::viewAs(bytes, weight.file->dtype(part)));
  });
  return ops::prepareWeight(parts, layout);
}

Tensor WeightReader::prepareOnHost(const WeightDescription& weight, const WeightLayout& layout) {
  const MappedPages pages(weight);
  std::vector<Tensor> parts;
  parts.reserve(weight.parts.size());
  for (const std::string& part : weight.parts) parts.push_back(weight.file->view(part));
  diskBytes_ += storedBytesOf(weight);
  return ops::prepareWeight(parts, layout);
}

std::uint64_t WeightReader::loadingBytes(const WeightDescription& weight,
                                         const WeightLayout& layout) {
  std::uint64_t bytes = storedBytesOf(weight) + layout.preparingBytes();
  for (const std::string& part : weight.parts) {
    if (!weight.file->isAligned(part)) bytes += slotBytes(weight, part);
  }
  return bytes;
}

void WeightReader::read(const WeightDescription& weight, const Tensor& into) {
  const MappedPages pages(weight);
  forEachPart(weight, into, [&](const std::string& part, const Tensor& bytes) {
    ops::copyBytes(bytes, weight.file->rawBytes(part));
  });
  diskBytes_ += storedBytesOf(weight);
}

void WeightReader::keepPinned(std::set<std::string> keys) {
  wanted_ = std::move(keys);
  std::erase_if(copies_, [&](const auto& entry) {
    const auto& [key, copy] = entry;
    if (wanted_.contains(key)) return false;
    ledger_.remove(copy.file, &ModelUse::hostBytes, copy.bytes.bytes());
    return true;
  });
}

Tensor WeightReader::hostCopy(const std::string& key, const WeightDescription& weight) {
  if (!wanted_.contains(key)) return {};
  auto found = copies_.find(key);
  if (found == copies_.end()) {
    const std::uint64_t size = storedBytesOf(weight);
    const Tensor bytes =
        size < smallestPinnedBytes ? ops::buffer(size, {}) : backend_.pinnedBuffer(size);
    read(weight, bytes);
    found = copies_.emplace(key, Copy{bytes, weight.file->header().path.string()}).first;
    ledger_.add(found->second.file, &ModelUse::hostBytes, bytes.bytes());
  }
  found->second.lastUse = ++uses_;
  return found->second.bytes;
}

std::vector<Holding> WeightReader::holdings() const {
  std::vector<Holding> held;
  held.reserve(copies_.size());
  for (const auto& [key, copy] : copies_) held.push_back({key, copy.file, copy.bytes.bytes()});
  std::ranges::sort(held, std::greater(),
                    [&](const Holding& weight) { return copies_.at(weight.key).lastUse; });
  return held;
}

std::uint64_t WeightReader::pinnedBytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [key, copy] : copies_) bytes += copy.bytes.bytes();
  return bytes;
}

}  // namespace gesso
