#include "engine/weights/weight_file.h"

#include <algorithm>
#include <cstring>

#include "engine/formats/tensors/coding.h"
#include "engine/ops/copy_stream.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/matrices.h"
#include "engine/os/file_mapping.h"

namespace gesso {

namespace {

std::uint64_t mappedLength(const TensorFileHeader& header) {
  return header.shards.empty() ? header.fileBytes
                               : header.shards.back().start + header.shards.back().bytes;
}

const std::map<std::string, DType>& floatTypes() {
  static const std::map<std::string, DType> types{
      {"F32", DType::Float32}, {"F16", DType::Float16},        {"BF16", DType::BFloat16},
      {"F64", DType::Float64}, {"F8_E4M3", DType::Float8E4M3}, {"F8_E5M2", DType::Float8E5M2}};
  return types;
}

DType typeOf(const Coding::Side& side) {
  return side.dtype == "U8" ? DType::UInt8 : floatTypes().at(side.dtype);
}

std::span<const Coding::Side> sidesOf(const TensorEntry& entry) {
  return entry.coding ? entry.coding->sides : std::span<const Coding::Side>();
}

// Calls `visit` with each role's tensor and its start in a compact copy. Gives that copy's size.
template <typename Visit>
std::uint64_t forEachCompactSide(const TensorEntry& entry, const Visit& visit) {
  std::uint64_t end = entry.bytes;
  for (const Coding::Side& side : sidesOf(entry)) {
    const std::uint64_t start = (end + sizeof(float) - 1) / sizeof(float) * sizeof(float);
    visit(side, start);
    if (side.bytes > 0) end = start + side.bytes;
  }
  return end;
}

}  // namespace

WeightFile::WeightFile(std::shared_ptr<const TensorFileHeader> header)
    : header_(std::move(header)), stamp_(fileStamp(header_->path)) {
  std::vector<MappedPart> shards;
  for (const auto& [path, start, length] : header_->shards) shards.push_back({path, start, length});
  const std::size_t bytes = mappedLength(*header_);
  mapping_ =
      shards.empty() ? mapFile(header_->path, bytes) : mapFiles(header_->path, bytes, shards);
  for (const MappedPart& shard : shards) stamp_ += fileStamp(shard.path);
}

std::shared_ptr<const WeightFile> WeightFile::open(const Path& path) {
  return std::make_shared<const WeightFile>(
      std::make_shared<const TensorFileHeader>(readTensorFileHeader(path)));
}

const TensorEntry& WeightFile::entry(const std::string& name) const {
  const TensorEntry* found = header_->find(name);
  if (found == nullptr) {
    throw badInput(
        "Cannot load {}: the tensor `{}` is missing. It is a variant that Gesso does not run, or "
        "was saved without all of its parts. Choose another.",
        header_->path.string(), name);
  }
  return *found;
}

DType WeightFile::dtype(const std::string& name) const {
  const TensorEntry& stored = entry(name);
  if (stored.coding || findQuantisation(stored.dtype) != nullptr) return DType::UInt8;
  const auto found = floatTypes().find(stored.dtype);
  if (found == floatTypes().end()) {
    throw badInput(
        "Cannot load {}: `{}` is stored as {}. Use the model's bf16, fp8, int8 or GGUF file.",
        header_->path.string(), name, stored.dtype);
  }
  return found->second;
}

bool WeightFile::isPlain(const std::string& name) const {
  return withoutScales(name, {}).isPlain();
}

StoredTensor WeightFile::withoutScales(const std::string& name, Tensor data) const {
  const TensorEntry& stored = entry(name);
  return {std::move(data), findQuantisation(stored.dtype), stored.scale, stored.coding};
}

StoredTensor WeightFile::stored(const std::string& name) const {
  StoredTensor whole = withoutScales(name, view(name));
  for (const Coding::Side& side : sidesOf(entry(name))) {
    const auto count = static_cast<std::int64_t>(side.bytes / side.numberBytes());
    whole.sides.push_back(
        count > 0 ? ops::overMemory(mapping_.get() + side.offset, {count}, typeOf(side), mapping_)
                  : Tensor());
  }
  return whole;
}

std::uint64_t WeightFile::compactBytes(const std::string& name) const {
  return forEachCompactSide(entry(name), [](const Coding::Side&, std::uint64_t) {});
}

void WeightFile::copyCompact(const std::string& name, const Tensor& bytes) const {
  const Tensor source = rawBytes(name);
  ops::copyBytes(ops::reshape(ops::bytesIn(bytes, 0, entry(name).bytes), source.shape()), source);
  forEachCompactSide(entry(name), [&](const Coding::Side& side, std::uint64_t start) {
    if (side.bytes == 0) return;
    ops::copyBytes(
        ops::bytesIn(bytes, start, side.bytes),
        ops::overMemory(mapping_.get() + side.offset, {static_cast<std::int64_t>(side.bytes)},
                        DType::UInt8, mapping_));
  });
}

StoredTensor WeightFile::storedIn(const std::string& name, const Tensor& bytes) const {
  StoredTensor whole =
      withoutScales(name, ops::viewAs(ops::bytesIn(bytes, 0, entry(name).bytes), dtype(name)));
  forEachCompactSide(entry(name), [&](const Coding::Side& side, std::uint64_t start) {
    whole.sides.push_back(side.bytes > 0
                              ? ops::viewAs(ops::bytesIn(bytes, start, side.bytes), typeOf(side))
                              : Tensor());
  });
  return whole;
}

Tensor WeightFile::values(const std::string& name) const {
  return ops::reshape(ops::decode(stored(name), DType::Float32), entry(name).shape);
}

Tensor WeightFile::view(const std::string& name) const {
  const TensorEntry& stored = entry(name);
  if (dtype(name) == DType::UInt8) return rawBytes(name);
  if (stored.strides.empty())
    return ops::overMemory(mapping_.get() + stored.offset, stored.shape, dtype(name), mapping_);
  const Tensor packed = ops::reshape(ops::copy(rawBytes(name)), {-1});
  return ops::reshape(ops::viewAs(packed, dtype(name)), stored.shape);
}

Tensor WeightFile::rawBytes(const std::string& name) const {
  const TensorEntry& stored = entry(name);
  Tensor span =
      ops::overMemory(mapping_.get() + stored.offset,
                      {static_cast<std::int64_t>(stored.spanBytes())}, DType::UInt8, mapping_);
  if (stored.strides.empty()) return span;
  Shape shape = stored.shape;
  Shape strides = stored.strides;
  shape.push_back(static_cast<std::int64_t>(elementBytes(dtype(name))));
  strides.push_back(1);
  return ops::scatteredBytes(span, shape, strides);
}

bool WeightFile::isAligned(const std::string& name) const {
  const TensorEntry& stored = entry(name);
  return stored.strides.empty() && stored.offset % elementBytes(dtype(name)) == 0 &&
         std::ranges::all_of(sidesOf(stored), [](const Coding::Side& side) {
           return side.offset % side.numberBytes() == 0;
         });
}

double WeightFile::scalar(const std::string& name) const {
  const TensorEntry& stored = entry(name);
  if (std::ranges::any_of(stored.shape, [](std::int64_t size) { return size != 1; })) {
    throw badInput("Cannot load {}: `{}` is {}, expected one number. Choose another file.",
                   header_->path.string(), name, formatShape(stored.shape));
  }
  const auto integer = [&](auto number) {
    std::memcpy(&number, mapping_.get() + stored.offset, sizeof number);
    return static_cast<double>(number);
  };
  const DryRun::Pause real;
  const double value = stored.dtype == "I64"   ? integer(std::int64_t{})
                       : stored.dtype == "I32" ? integer(std::int32_t{})
                                               : ops::toFloats(values(name)).at(0);
  releasePages(name);
  return value;
}

void WeightFile::releasePages(const std::string& name) const {
  // A fault also maps the pages around it, up to a huge page's worth.
  constexpr std::uint64_t hugePage = 2 << 20;
  const auto release = [&](std::uint64_t offset, std::uint64_t bytes) {
    const std::uint64_t start = (offset - std::min(offset, hugePage)) / hugePage * hugePage;
    const std::uint64_t end = std::min(offset + bytes + hugePage, mappedLength(*header_));
    releaseMappedPages(mapping_.get() + start, end - start);
  };
  const TensorEntry& stored = entry(name);
  release(stored.offset, stored.spanBytes());
  for (const Coding::Side& side : sidesOf(stored)) {
    if (side.bytes > 0) release(side.offset, side.bytes);
  }
}

}  // namespace gesso
