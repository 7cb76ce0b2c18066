#include "engine/weights/weight_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace gesso {

WeightFile::WeightFile(std::shared_ptr<const SafetensorsHeader> header)
    : header_(std::move(header)), stamp_(fileStamp(header_->path)) {
  const Descriptor file = openForReading(header_->path);
  const std::size_t bytes = header_->fileBytes;
  void* memory = ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (memory == MAP_FAILED) {
    throw runFailed("Cannot map {}: {}. Copy it to a local disk.", header_->path.string(),
                    std::generic_category().message(errno));
  }
  mapping_ = {static_cast<char*>(memory), [bytes](char* start) { ::munmap(start, bytes); }};
}

const TensorEntry& WeightFile::entry(const std::string& name) const {
  const TensorEntry* found = header_->find(name);
  if (found == nullptr) {
    throw badInput(
        "Cannot load {}: the tensor `{}` is missing. Download the model again, or choose another.",
        header_->path.string(), name);
  }
  return *found;
}

DType WeightFile::dtype(const std::string& name) const {
  static const std::map<std::string, DType> types{
      {"F32", DType::Float32}, {"F16", DType::Float16},        {"BF16", DType::BFloat16},
      {"F64", DType::Float64}, {"F8_E4M3", DType::Float8E4M3}, {"F8_E5M2", DType::Float8E5M2}};
  const auto found = types.find(entry(name).dtype);
  if (found == types.end()) {
    throw badInput("Cannot load {}: `{}` is stored as {}. Use the model's fp16, bf16 or fp32 file.",
                   header_->path.string(), name, entry(name).dtype);
  }
  return found->second;
}

Tensor WeightFile::view(const std::string& name) const {
  const TensorEntry& stored = entry(name);
  return ops::overMemory(mapping_.get() + stored.offset, stored.shape, dtype(name), mapping_);
}

Tensor WeightFile::rawBytes(const std::string& name) const {
  const TensorEntry& stored = entry(name);
  return ops::overMemory(mapping_.get() + stored.offset, {static_cast<std::int64_t>(stored.bytes)},
                         DType::UInt8, mapping_);
}

bool WeightFile::isAligned(const std::string& name) const {
  return entry(name).offset % elementBytes(dtype(name)) == 0;
}

void WeightFile::releasePages(const std::string& name) const {
  // A fault also maps the pages around it, up to a huge page's worth.
  constexpr std::uint64_t hugePage = 2 << 20;
  const TensorEntry& stored = entry(name);
  const std::uint64_t start =
      (stored.offset - std::min(stored.offset, hugePage)) / hugePage * hugePage;
  const std::uint64_t end = std::min(stored.offset + stored.bytes + hugePage, header_->fileBytes);
  ::madvise(mapping_.get() + start, end - start, MADV_DONTNEED);
}

}  // namespace gesso
