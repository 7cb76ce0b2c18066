#pragma once

#include <fstream>
#include <map>

#include "engine/core/error.h"
#include "engine/formats/tensors/tensor_file_header.h"
#include "nodes/files/host_buffer.h"

// Small tensors that are a wire's data, and no model's weights.
namespace gesso::nodes {

// Nothing unless it is a packed, non-empty tensor of floats.
inline std::optional<DType> floatTypeOf(const TensorEntry& entry) {
  const std::map<std::string, DType> types{
      {"F32", DType::Float32}, {"F16", DType::Float16}, {"BF16", DType::BFloat16}};
  if (!types.contains(entry.dtype) || entry.bytes == 0 || !entry.strides.empty())
    return std::nullopt;
  return types.at(entry.dtype);
}

inline void readStoredBytes(const Path& path, const TensorEntry& entry, std::span<char> bytes) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream.seekg(static_cast<std::streamoff>(entry.offset))
           .read(bytes.data(), std::ssize(bytes)))
    throw runFailed("{} changed while it was being read. Run the graph again.", path.string());
}

// In fp32. It must have a floatTypeOf().
inline Tensor storedTensor(const Path& path, const TensorEntry& entry) {
  const auto read = [&](std::span<char> bytes) { readStoredBytes(path, entry, bytes); };
  return ops::convert(filledTensor<char>(entry.shape, *floatTypeOf(entry), read), DType::Float32);
}

}  // namespace gesso::nodes
