#include "engine/memory/weight_reader.h"

#include <algorithm>

#include "engine/ops/dry_run.h"
#include "engine/ops/host_allocator.h"
#include "engine/weights/formula.h"

namespace gesso {
namespace {

struct StoredPart {
  const WeightFile& file;
  const std::string& name;

  std::uint64_t slotBytes() const {
    return allocatedBytes(file.compactBytes(name), Device::Kind::Cuda);
  }
};

// What is read for a weight: its parts, or if it is computed its ingredients.
std::vector<StoredPart> storedPartsOf(const WeightDescription& weight) {
  std::vector<StoredPart> parts;
  if (weight.recipe) {
    for (const Formula& x : weight.recipe->ingredients) parts.push_back({*x->file, x->name});
  } else {
    for (const std::string& name : weight.parts) parts.push_back({*weight.file, name});
  }
  return parts;
}

// Calls `visit` with each part and its bytes in `stored`.
template <typename Visit>
void forEachPart(const WeightDescription& weight, const Tensor& stored, const Visit& visit) {
  std::uint64_t offset = 0;
  for (const StoredPart& part : storedPartsOf(weight)) {
    visit(part, ops::bytesIn(stored, offset, part.file.compactBytes(part.name)));
    offset += part.slotBytes();
  }
}

// The one way in which a weight is made, whichever tier its stored parts come from.
Tensor prepare(const WeightDescription& weight, const std::vector<StoredTensor>& stored,
               const WeightLayout& layout, const Tensor& place) {
  if (!weight.recipe) return ops::prepareWeight(stored, layout, place);
  const std::vector<Formula>& ingredients = weight.recipe->ingredients;
  const auto read = [&](const Expression& wanted) {
    const auto found =
        std::ranges::find_if(ingredients, [&](const Formula& x) { return x->key == wanted.key; });
    const StoredTensor& part = stored.at(found - ingredients.begin());
    return part.isPlain() ? part.data : ops::decode(part, DType::Float32);
  };
  std::vector<StoredTensor> pieces;
  pieces.reserve(weight.recipe->pieces.size());
  for (const Formula& piece : weight.recipe->pieces)
    pieces.push_back({formula::evaluate(piece, read)});
  return ops::prepareWeight(pieces, layout, place);
}

Tensor storedBufferFor(const WeightDescription& weight, Device device, const Tensor& place) {
  const std::uint64_t bytes = storedBytesOf(weight);
  return place.defined() ? ops::bytesIn(place, 0, bytes) : ops::buffer(bytes, device);
}

// What lies between the elements of a tensor that is not packed is mapped along with them.
std::uint64_t gapBytesOf(const WeightDescription& weight) {
  std::uint64_t bytes = 0;
  for (const StoredPart& part : storedPartsOf(weight)) {
    const TensorEntry& entry = part.file.entry(part.name);
    if (!entry.strides.empty()) bytes += std::max(entry.spanBytes(), entry.bytes) - entry.bytes;
  }
  return bytes;
}

class MappedPages {
 public:
  explicit MappedPages(const WeightDescription& weight)
      : parts_(storedPartsOf(weight)), charge_(storedBytesOf(weight) + gapBytesOf(weight)) {}
  MappedPages(const MappedPages&) = delete;
  MappedPages& operator=(const MappedPages&) = delete;
  ~MappedPages() {
    for (const StoredPart& part : parts_) part.file.releasePages(part.name);
  }

 private:
  std::vector<StoredPart> parts_;
  ops::HostCharge charge_;
};

Tensor prepareFromFiles(const WeightDescription& weight, const WeightLayout& layout,
                        const Tensor& place = {}) {
  const MappedPages pages(weight);
  std::vector<StoredTensor> parts;
  for (const StoredPart& part : storedPartsOf(weight)) parts.push_back(part.file.stored(part.name));
  return prepare(weight, parts, layout, place);
}

}  // namespace

std::uint64_t storedBytesOf(const WeightDescription& weight) {
  std::uint64_t bytes = 0;
  for (const StoredPart& part : storedPartsOf(weight)) bytes += part.slotBytes();
  return bytes;
}

std::uint64_t mappedBytesOf(const WeightDescription& weight) {
  std::uint64_t bytes = gapBytesOf(weight);
  for (const StoredPart& part : storedPartsOf(weight))
    bytes += part.slotBytes() * (part.file.isAligned(part.name) ? 1 : 2);
  return bytes;
}

std::vector<StoredTensor> storedPartsIn(const WeightDescription& weight, const Tensor& stored) {
  std::vector<StoredTensor> parts;
  forEachPart(weight, stored, [&](const StoredPart& part, const Tensor& bytes) {
    parts.push_back(part.file.storedIn(part.name, bytes));
  });
  return parts;
}

Tensor prepareFromStored(const WeightDescription& weight, const Tensor& stored,
                         const WeightLayout& layout, const Tensor& place) {
  if (layout.form == WeightForm::Stored) {
    Tensor bytes = storedBufferFor(weight, layout.device, place);
    ops::copyBytes(bytes, stored);
    return bytes;
  }
  return prepare(weight, storedPartsIn(weight, stored), layout, place);
}

Tensor prepareFromNothing(const WeightDescription& weight, const WeightLayout& layout,
                          const Tensor& place) {
  return prepareFromStored(weight, ops::shapeOnlyWeight(storedLayoutOf(weight, layout.device)),
                           layout, place);
}

WeightLayout storedLayoutOf(const WeightDescription& weight, Device device) {
  return {
      {static_cast<std::int64_t>(storedBytesOf(weight))}, WeightForm::Stored, device, DType::UInt8};
}

bool takesArithmetic(const WeightDescription& weight) {
  return weight.recipe || !std::ranges::all_of(weight.parts, [&](const std::string& part) {
           return weight.file->isPlain(part);
         });
}

Tensor prepareOnce(const WeightDescription& weight, DType dtype) {
  const WeightLayout layout{.shape = weight.shape, .dtype = dtype};
  if (!DryRun::isActive()) return prepareFromFiles(weight, layout);
  const Tensor pages = ops::buffer(mappedBytesOf(weight), {});
  return prepareFromNothing(weight, layout);
}

Tensor WeightReader::prepareOnHost(const WeightDescription& weight, const WeightLayout& layout,
                                   const Tensor& place) {
  if (layout.form == WeightForm::Stored) {
    Tensor bytes = storedBufferFor(weight, {}, place);
    read(weight, bytes);
    return bytes;
  }
  diskBytes_ += storedBytesOf(weight);
  return prepareFromFiles(weight, layout, place);
}

void WeightReader::read(const WeightDescription& weight, const Tensor& into) {
  const MappedPages pages(weight);
  forEachPart(weight, into, [](const StoredPart& part, const Tensor& bytes) {
    part.file.copyCompact(part.name, bytes);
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
